"""ABR rules by name. A new one is a file in this folder and a line here."""

from simulator.abr import (
    bba,
    bola,
    dashjs,
    dashjs_bola,
    dashjs_dynamic,
    dashjs_throughput,
    dynamic,
    fixed,
    l2a,
    lolp,
    mpc,
    optimal,
    throughput,
)

RULES = {
    "throughput": throughput.RULE,
    "bola": bola.RULE,
    "dynamic": dynamic.RULE,
    "l2a": l2a.RULE,
    "lolp": lolp.RULE,
    "dashjs": dashjs.RULE,
    "dashjs-throughput": dashjs_throughput.RULE,
    "dashjs-bola": dashjs_bola.RULE,
    "dashjs-dynamic": dashjs_dynamic.RULE,
    "dashjs-l2a": l2a.DASHJS_RULE,
    "dashjs-lolp": lolp.DASHJS_RULE,
    "bba": bba.RULE,
    "mpc": mpc.RULE,
    "robust-mpc": mpc.ROBUST_RULE,
    "fixed": fixed.RULE,
    "optimal": optimal.RULE,
}
