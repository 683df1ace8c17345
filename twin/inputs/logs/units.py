"""The unit that a column's header names, wherever it stands: `Minutes watched`, `Startup (msec)`."""

import re
from collections.abc import Mapping

from simulator.errors import TwinError
from twin.inputs.clocks import DAY_S
from twin.inputs.sheets import column_key
from twin.inputs.tables import Table
from twin.inputs.units import KBPS_IN as COMMON_KBPS_IN
from twin.inputs.units import SECONDS_IN as COMMON_SECONDS_IN

SECONDS_IN = COMMON_SECONDS_IN | {
    "(m|milli)_(s|secs?|seconds?)|millisecs?|millisekunden|millisecondes|milisegundos": 1e-3,
    "sek|sekunden|secondes|segundos": 1.0,
    "m$|minuten|minutos": 60.0,
    "h|hrs?|hours?|stunden|heures|horas": 3600.0,
    "days$": DAY_S,
}
KBPS_IN = COMMON_KBPS_IN | {"k_?bit$": 1.0, "m_?bit$": 1e3}


def per_unit(table: Table, name: str, units: Mapping[str, float]) -> float | None:
    """How many of the header's unit make one of ours; None if it names none."""
    header = table.headers.get(name, "")
    # A unit after a number is a period, as in `last 24 hours`, and the s of `viewer's` is none at all.
    words = column_key(re.sub(r"['\u2019]s\b", "", header))
    named = re.finditer(rf"(?<![^_])(?<!\d_)({'|'.join(units)})(?![^_])", words)
    sizes = {size for found in named for unit, size in units.items() if re.fullmatch(unit, found[0])}
    if len(sizes) > 1:
        raise TwinError(f"{table.path}: the column {header!r} names more than one unit. Rename it, with only its own.")
    return 1 / sizes.pop() if sizes else None
