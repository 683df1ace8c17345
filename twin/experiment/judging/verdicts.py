"""Which variants are compared with which, and what each difference means."""

import itertools
import math
from typing import Any

import polars as pl

from twin.experiment.judging.measure import Measured
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.statistics import (
    BATCH,
    CONFIDENCE,
    FEWEST_REPLICATIONS,
    MODEL,
    REPLICATION,
    UNITS,
    Estimate,
)
from twin.experiment.scenario.schema import Compare
from twin.experiment.scenario.sweep import held_fixed

ROUNDING = 1e-9
COMPARISON: dict[str, Any] = {
    **dict.fromkeys(("variant", "baseline", "metric"), pl.String),
    **dict.fromkeys(("difference", "low", "high"), pl.Float64),
    "verdict": pl.String,
    "needs": pl.Int64,
    "needs_unit": pl.String,
    "pairing_gain": pl.Float64,
}
Pair = tuple[Measured, Measured]  # a variant, and its baseline


def contests(variants: list[Measured], along: str | None) -> list[list[Measured]]:
    """The groups within which variants are compared. Each one's first is its baseline."""
    groups: dict[tuple[Any, ...], list[Measured]] = {}
    for variant in variants:
        groups.setdefault(held_fixed(variant.labels, along), []).append(variant)
    return list(groups.values())


def pairs_in(groups: list[list[Measured]], settings: Compare) -> list[Pair]:
    if settings.pairs == "all":
        return [(later, earlier) for group in groups for earlier, later in itertools.combinations(group, 2)]
    return [(variant, group[0]) for group in groups for variant in group[1:]]


def comparison_table(pairs: list[Pair], settings: Compare) -> pl.DataFrame:
    rows = [row for variant, baseline in pairs for row in compare(variant, baseline, settings, len(pairs)).values()]
    return pl.DataFrame(rows, COMPARISON).fill_nan(None)


def compare(
    variant: Measured, baseline: Measured, settings: Compare, comparisons: int, only: str | None = None
) -> dict[str, dict[str, Any]]:
    """A row for each metric, or for `only` one and those that its verdict rests on."""
    blind = {*variant.facts.blind, *baseline.facts.blind}
    wanted = {only, "engagement", "mean_bitrate_kbps", *blind}
    names = [name for name in variant.estimates if name in baseline.estimates and (only is None or name in wanted)]
    rows = {name: _row(variant, baseline, name, settings, comparisons) for name in names}
    unjudged = {rows[name]["verdict"] for name in blind} - {"tie"}
    if unjudged:
        rows["engagement"] |= {
            "verdict": "unknown",
            "low": math.nan,
            "high": math.nan,
            "needs": None,
            "needs_unit": None,
        }
    benefits = [rows[name] for name in ("engagement", "mean_bitrate_kbps")]
    costs_viewers = any(row["verdict"] == "worse" for row in benefits)
    # More comparisons make a loss harder to show, which must not make a saving easier to call `better`.
    likely_loss = next((row for row in benefits if row["verdict"] == "unknown" and row["high"] < 0), {})
    for name, row in rows.items():
        if METRICS[name].is_traffic and row["verdict"] == "better":
            if costs_viewers:
                row["verdict"] = "trade-off"
            elif likely_loss or "worse" in unjudged:
                row |= {"verdict": "unknown", **{key: likely_loss.get(key) for key in ("needs", "needs_unit")}}
    return rows


def _row(variant: Measured, baseline: Measured, name: str, settings: Compare, comparisons: int) -> dict[str, Any]:
    """The interval is 95 %. The verdict is stricter, to allow for the number of `comparisons`."""
    ours, theirs = variant.estimates[name], baseline.estimates[name]
    difference = ours - theirs
    margin, strict = difference.margin(), difference.margin(1 - (1 - CONFIDENCE) / comparisons)
    negligible = ROUNDING + (
        settings.tie_engagement if name == "engagement" else settings.tie_share * abs(theirs.value)
    )
    size = abs(difference.value)
    if size + strict <= negligible:
        verdict = "tie"
    elif size > strict:
        verdict = "better" if METRICS[name].better * difference.value > 0 else "worse"
    else:
        verdict = "unknown"
    needs, unit = (
        _needs(difference, strict / max(size, negligible - size), variant) if verdict == "unknown" else (None, None)
    )
    own_noise = [
        side.parts[kind].variance
        for side in (difference, ours, theirs)
        for kind in side.parts
        if kind in (BATCH, REPLICATION)
    ]
    return {
        "variant": variant.name,
        "baseline": baseline.name,
        "metric": name,
        "difference": difference.value,
        "low": difference.value - margin,
        "high": difference.value + margin,
        "verdict": verdict,
        "needs": needs,
        "needs_unit": unit,
        "pairing_gain": sum(own_noise[1:]) / own_noise[0] if len(own_noise) == 3 and own_noise[0] > 0 else None,
    }


def _needs(difference: Estimate, too_wide: float, variant: Measured) -> tuple[int | None, str | None]:
    """Of what counts most in the doubt, about how much would settle a difference of the size seen."""
    if not difference.parts:
        coupled = REPLICATION in variant.facts.draws and not math.isnan(difference.value)
        return (FEWEST_REPLICATIONS, UNITS[REPLICATION]) if coupled else (None, None)
    kind = max(difference.parts, key=lambda kind: difference.parts[kind].variance)
    now = {BATCH: variant.sessions, MODEL: variant.facts.logged_views}.get(kind, difference.parts[kind].clusters)
    return math.ceil(float(f"{min(now * too_wide**2 + 1, 1e15):.2g}")), UNITS[kind]
