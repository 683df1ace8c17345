"""How far the simulator is from the real player, beside how far that is from itself."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from simulator.screen import PLAYING
from twin.emulation.sample import Session, Viewing
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.verdicts import compare, comparison_groups
from twin.experiment.scenario.schema import Compare

Row = dict[str, Any]
RANKED = ("engagement", "qoe_lin", "mean_bitrate_kbps", "stall_ratio", "switches_per_minute", "latency_s")


def measures(session: Session, viewing: Viewing) -> Row:
    """The measures of a playback to the end."""
    (outcome,), title = viewing.outcomes, session.setup.catalogue.titles[session.plan.title]
    shown = viewing.journal.stretches[viewing.journal.stretches["state"] == PLAYING]
    middles_s = (np.arange(title.segments) + 0.5) * title.segment_s
    at = np.maximum(np.searchsorted(shown["position_s"], middles_s, "right") - 1, 0)
    return {
        "mean_bitrate_kbps": float(outcome.played_kbit / outcome.played_s),
        "stall_s": float(outcome.stall_s),
        "startup_s": float(outcome.startup_s),
        "segment_kbps": shown["kbps"][at].tolist(),
        **({"latency_s": float(outcome.latency_area / outcome.wall_s)} if session.setup.scenario.live else {}),
    }


def gaps(one: Row, other: Row) -> dict[str, float]:
    """Bitrate is relative to the mean of the two, and `rung` is the share of segments shown at different ones."""
    kbps = one["mean_bitrate_kbps"], other["mean_bitrate_kbps"]
    return {
        "bitrate": abs(kbps[0] - kbps[1]) / (sum(kbps) / 2),
        "rung": float(np.mean(np.not_equal(one["segment_kbps"], other["segment_kbps"]))),
        **{name: abs(one[name] - other[name]) for name in ("stall_s", "startup_s", "latency_s") if name in one},
    }


def errors(variant: str, sessions: list[Row]) -> list[Row]:
    """For each measure, the mean gap from the simulation to a real playback, and between two real ones."""
    simulated = [gaps(each["simulated"], real) for each in sessions for real in each["real"]]
    repeated = [gaps(*pair) for each in sessions for pair in itertools.combinations(each["real"], 2)]
    return [
        {"variant": variant, "measure": name, "error": _mean(simulated, name), "spread": _mean(repeated, name)}
        for name in dict.fromkeys(name for row in simulated for name in row)
    ]


def _mean(rows: Iterable[dict[str, float]], name: str) -> float | None:
    values = [row[name] for row in rows if name in row]
    return round(float(np.mean(values)), 6) if values else None


def ranking(real: list[VariantResult], simulated: dict[str, VariantResult], settings: Compare) -> list[Row]:
    """Each pair of variants that the real playbacks separate at 95 %, and whether the simulation orders it so."""
    rows = []
    for group in comparison_groups(real, settings.key):
        for one, other in itertools.combinations(group, 2):
            for metric, row in compare(one, other, settings, comparisons=1).items():
                if metric in RANKED and row["verdict"] in ("better", "worse"):
                    better, worse = (one, other) if row["verdict"] == "better" else (other, one)
                    seen = better.estimates[metric].value - worse.estimates[metric].value
                    foreseen = (
                        simulated[better.name].estimates[metric] - simulated[worse.name].estimates[metric]
                    ).value
                    names = {"metric": metric, "better": better.name, "worse": worse.name}
                    rows.append(names | {"real": seen, "simulated": foreseen, "held": seen * foreseen > 0})
    return rows
