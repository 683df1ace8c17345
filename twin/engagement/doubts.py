"""What a log cannot tell. The twins keep these doubts, and every run on them repeats them."""

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Records
from twin.engagement.circumstances import Circumstances
from twin.engagement.slices import PLACE_STEPS
from twin.inputs.logs.log import PlayerLog

FEWEST_INFORMATIVE = 30  # views that show an effect, for it to count as seen
MOST_SKIPPING = 0.05  # of the views


def blind_effects(slices: Records, circumstances: Circumstances) -> list[str]:
    """The effects of which the log holds too few cases, or which it cannot tell from those of the network."""
    bins, starting = slices["places"] // PLACE_STEPS, slices["starting"]
    usual = np.median(bins[~starting, viewer.QUALITY])
    cases = {
        "startup": starting & (bins[:, viewer.STARTING] > 0),
        "stalls": slices["stalled"],
        "quality": ~starting & (bins[:, viewer.QUALITY] != usual),
        "switches": ~starting & (bins[:, viewer.SWITCHING] > 0),
    }
    if not circumstances.has_arms and not circumstances.has_network:
        return list(cases)
    return [effect for effect, seen in cases.items() if len(np.unique(slices["of_view"][seen])) < FEWEST_INFORMATIVE]


def doubts_of(log: PlayerLog, circumstances: Circumstances, unidentified: list[str]) -> list[str]:
    doubts = []
    if unidentified:
        doubts.append(
            f"The twins' log does not show the effect of {' or '.join(unidentified)}, "
            "so verdicts that rest on it are unknown."
        )
    if log.has_events and not circumstances.has_arms:
        doubts.append(
            "The twins' log has one policy, and poor networks may go with low interest. "
            + (
                "They compare views of like throughput, and intervals on engagement allow for what that misses. "
                if circumstances.has_network
                else "It has no throughput to tell the two apart, so export that too. "
            )
            + "A log of an experiment that assigns policies at random, with each view's arm, settles more."
        )
    elif log.has_events and not circumstances.has_network:
        doubts.append(
            "The twins' log has no throughput, so only the differences between its arms tell the effects of playback "
            "from those of poor networks. With throughput, intervals on engagement would be narrower."
        )
    skipped = (pl.col("watch_share") - pl.col("played_s") / pl.col("duration_s") > 0.2).mean()
    if (share := log.views.select(skipped).collect().item() or 0) > MOST_SKIPPING:
        doubts.append(f"{share:.0%} of the views in the twins' log resume or skip ahead. A run starts every view at 0.")
    return doubts
