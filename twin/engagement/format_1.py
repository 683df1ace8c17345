"""Twins saved in format 1, whose hazard was a staircase, as today's curves."""

from typing import Any

import numpy as np

from simulator import viewer
from simulator.arrays import Floats, Records
from simulator.qoe import BASE_KBPS
from twin.engagement.blocks import BLOCKS, CURVES
from twin.engagement.errors import DRAWS, draw_errors, scalings

TABLES = (
    "elapsed",
    "progress",
    "length",
    "stalled",
    "recent_stall",
    "past_stall",
    "quality",
    "past_quality",
    "switching",
)
QUALITY_SMOOTHING_BINS = 4
UNADJUSTED_SHARE = 0.6  # of each effect, as a standard deviation: the network may explain all of it
DOUBT = (
    "These twins were saved by StreamTwin 0.1.0, which did not tell the effects of playback from those of poor "
    "networks, so intervals on engagement are wide. Run `twin fit engagement` on their log again."
)


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """The contents of their model.json in the next format."""
    old, old_logged_s = saved["behaviour"], np.reshape(saved["logged_s"], (len(TABLES) + 1, viewer.BINS))
    seen = old_logged_s[TABLES.index("quality")] > 0
    curves = _curves(np.vstack([old["watching"], np.add(old["starting"], old["start_level"])]), seen)
    folds = np.array(
        [_curves(tables, seen).ravel() for tables in np.reshape(saved["errors"], (-1, *old_logged_s.shape))]
    )
    form = UNADJUSTED_SHARE * scalings(curves, BLOCKS.values())
    logged_s = np.zeros(CURVES)
    for name, row in zip((*TABLES, "starting"), old_logged_s, strict=True):
        if name in viewer.FEATURES:
            logged_s[viewer.FEATURES.index(name)] = row if name != "stalled" else np.append(row[1:], 0)
    keeps = {f"{name}_keep": old[f"{name}_keep"] ** 0.5 for name in ("recent_stall", "past_stall", "switching")}
    unidentified = saved["about"]["blind"]
    unseen = (
        f"Their log does not show the effect of {' or '.join(unidentified)}, so verdicts that rest on it are unknown."
    )
    return {
        "about": saved["about"] | {"doubts": [DOUBT, unseen] if unidentified else [DOUBT], "knows_pictures": False},
        "behaviour": {"curves": curves}
        | {key: old[key] for key in old if key in (viewer.BEHAVIOUR.names or ())}
        | keeps
        | {"recent_blur_keep": old["quality_keep"], "recent_blur_starts_as_seen": True},
        "errors": [draw_errors(ways, seed).reshape(DRAWS, -1) for seed, ways in enumerate((folds, form))],
        "steady_errors": np.zeros(viewer.BINS),
        "logged_s": logged_s,
    }


def _curves(tables: Floats, seen: Records) -> Floats:
    """The old staircase tables as curves. A table's value held for its whole bin, so it goes at the bin's middle."""
    old, points = dict(zip((*TABLES, "starting"), tables, strict=True)), np.arange(viewer.BINS)
    curves = np.zeros(CURVES)
    for name in ("progress", "recent_stall", "past_stall", "switching"):
        curves[viewer.FEATURES.index(name)] = old[name]
    curves[viewer.ELAPSED] = old["elapsed"][np.sqrt(2 * viewer.ELAPSED_EDGES_S[:-1]).astype(int)]
    curves[viewer.LENGTH] = np.interp(points, points + 0.5, old["length"])
    curves[viewer.STALLED] = np.interp(points, points[1:] - 0.5, old["stalled"][1:])  # its bin 0 was playing
    curves[viewer.STARTING] = np.interp(points, points + 0.5, old["starting"] - old["starting"][0])
    curves[viewer.STARTING_LENGTH] = old["starting"][0]
    kernel = np.exp(-(((points[:, None] - points) / QUALITY_SMOOTHING_BINS) ** 2) / 2)
    now, remembered = (
        kernel @ np.interp(points, points[seen] + 0.5, old[name][seen]) / kernel.sum(axis=1)
        for name in ("quality", "past_quality")
    )
    # The memory of quality was a mean of recent bitrates, which the memory of blur stands in for.
    blurs = np.sqrt(BASE_KBPS / viewer.bin_values()[viewer.QUALITY])
    curves[viewer.QUALITY] = now
    curves[viewer.RECENT_BLUR] = np.interp(viewer.bin_values()[viewer.RECENT_BLUR], blurs[::-1], remembered[::-1])
    return curves
