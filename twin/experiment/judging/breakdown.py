"""A variant's results by network, device and viewer segment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from twin.engagement.segments import SEGMENTS, segment_of
from twin.experiment.judging.metrics import METRICS, SUMS
from twin.experiment.judging.tally import Tally
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup

SHOWN = (
    "engagement",
    "startup_s",
    "stall_ratio",
    "mean_bitrate_kbps",
    "qoe_lin",
    "exits_before_start",
    "sessions_with_stall",
)
BREAKDOWN: dict[str, Any] = {
    **dict.fromkeys(("variant", "by", "group"), pl.String),
    "sessions": pl.Int64,
    **dict.fromkeys(SHOWN, pl.Float64),
}
SPEEDS_KBPS = {"under 1.5 Mbit/s": 0, "1.5 to 5 Mbit/s": 1500, "5 to 20 Mbit/s": 5000, "over 20 Mbit/s": 20_000}
MOST_SOURCES = 12


def breakdown_rows(setup: Setup, audience: Audience, tally: Tally) -> Iterator[dict[str, Any]]:
    networks, viewers = setup.networks, setup.scenario.viewers
    speeds = np.digitize(networks.mean_kbps, list(SPEEDS_KBPS.values())) - 1
    groupings = [("network_speed", "trace", list(SPEEDS_KBPS), speeds)]
    if 1 < len(sources := list(dict.fromkeys(networks.families))) <= MOST_SOURCES:
        groupings.append(("network", "trace", sources, np.array(list(map(sources.index, networks.families)))))
    if viewers.devices:
        groupings.append(("device", "device", list(viewers.devices), np.arange(len(viewers.devices))))
    if setup.viewer_model.quits:
        groupings.append(("viewer_segment", "viewer", list(SEGMENTS), segment_of(audience.sensitivities)))
    for by, clustering, names, group_of in groupings:
        for index, name in enumerate(names):
            sums = dict(zip(SUMS, tally[clustering] @ (group_of == index), strict=True))
            if sums["sessions"]:
                values = {
                    key: METRICS[key].scale * sums[METRICS[key].numerator] / (sums[METRICS[key].denominator] or np.nan)
                    for key in SHOWN
                }
                yield {
                    "variant": setup.variant.name,
                    "by": by,
                    "group": name,
                    "sessions": int(sums["sessions"]),
                    **values,
                }
