"""Which variants are compared with which, and what each difference means."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from twin.experiment.judging.assumptions import doubts
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.metrics import FAILED, METRICS, PICTURE
from twin.experiment.judging.statistics import (
    BATCH,
    CONFIDENCE,
    FEWEST_REPLICATIONS,
    FORM,
    MODEL,
    REPLICATION,
    UNITS,
    Estimate,
)
from twin.experiment.scenario.schema import Compare
from twin.experiment.scenario.sweep import rivals

ROUNDING = 1e-9
MATERIAL_TIES = 10  # a loss this many times the largest tie must be ruled out before a saving is `better`
COMPARISON: dict[str, Any] = {
    **dict.fromkeys(("variant", "baseline", "metric"), pl.String),
    **dict.fromkeys(("difference", "low", "high"), pl.Float64),
    "verdict": pl.String,
    "needs": pl.Int64,
    "needs_unit": pl.String,
    "pairing_gain": pl.Float64,
    "reason": pl.String,  # for an `unknown` that no more sessions would settle
}
FORM_REASON = (
    "the twins are too unsure of how viewers react to this kind of change. "
    "The log of an A/B test of such a change, given to `twin fit engagement`, would tell them"
)
OPPOSITES = {"better": "worse", "worse": "better"}
UNJUDGED: dict[str, Any] = {"verdict": "unknown", "low": math.nan, "high": math.nan, "needs": None, "needs_unit": None}
Pair = tuple[VariantResult, VariantResult]  # a variant, and its baseline


def comparison_groups(variants: list[VariantResult], along: str | None) -> list[list[VariantResult]]:
    """The groups within which variants are compared. Each one's first is its baseline."""
    return [[variants[index] for index in group] for group in rivals([each.labels for each in variants], along)]


def pairs_in(groups: list[list[VariantResult]], settings: Compare) -> list[Pair]:
    if settings.pairs == "all":
        return [(later, earlier) for group in groups for earlier, later in itertools.combinations(group, 2)]
    return [(variant, group[0]) for group in groups for variant in group[1:]]


def comparison_table(pairs: list[Pair], settings: Compare) -> pl.DataFrame:
    rows = [row for variant, baseline in pairs for row in compare(variant, baseline, settings, len(pairs)).values()]
    return pl.DataFrame(rows, COMPARISON).fill_nan(None)


def compare(
    variant: VariantResult, baseline: VariantResult, settings: Compare, comparisons: int, only: str | None = None
) -> dict[str, dict[str, Any]]:
    """A row for each metric, or for `only` one and those that its verdict rests on."""
    unidentified, doubted = (
        {*variant.metadata.unidentified, *baseline.metadata.unidentified},
        doubts(variant.metadata, baseline.metadata),
    )
    benefits = ("engagement", picture_metric([variant, baseline]))
    wanted = {only, FAILED, *benefits, *unidentified}
    names = [name for name in variant.estimates if name in baseline.estimates and (only is None or name in wanted)]
    rows = {name: _row(variant, baseline, name, settings, comparisons) for name in names}
    # An effect that only one of the two measures may differ either way.
    unjudged = {word for name in unidentified for word in ([rows[name]["verdict"]] if name in rows else OPPOSITES)} - {
        "tie"
    }
    if unjudged:
        rows["engagement"] |= UNJUDGED
    for name in doubted.keys() & rows.keys():
        rows[name] |= UNJUDGED | {"reason": doubted[name]}
    for name, row in rows.items():
        if METRICS[name].is_traffic and row["verdict"] in OPPOSITES:
            material = [MATERIAL_TIES * largest_tie(variant, baseline, each, settings) for each in benefits]
            row |= _weighed(row["verdict"], [rows[each] for each in benefits], material, unjudged)
        # A session that fails stops stalling and fetching, which flatters every measure but engagement.
        if (
            FAILED in rows
            and name not in (FAILED, "engagement")
            and OPPOSITES.get(row["verdict"]) == rows[FAILED]["verdict"]
        ):
            row["verdict"] = "trade-off"
    return rows


def picture_metric(variants: Sequence[VariantResult]) -> str:
    """The best measure of the picture that they all have. Results of earlier versions may have only the bitrate."""
    shared = (name for name in ("vmaf", PICTURE) if all(name in variant.metadata.metrics for variant in variants))
    return next(shared, "mean_bitrate_kbps")


def _weighed(verdict: str, benefits: list[dict[str, Any]], material: list[float], unjudged: set[str]) -> dict[str, Any]:
    """What becomes of a verdict on traffic, given what viewers lose by a saving or gain by a rise."""
    opposite = OPPOSITES[verdict]
    if any(row["verdict"] == opposite for row in benefits):
        return {"verdict": "trade-off"}
    for row, much in zip(benefits, material, strict=True):
        # Doubt, or more comparisons, make a loss harder to show, which must not make a saving easier to call `better`.
        least, most = (-row["high"], -row["low"]) if opposite == "worse" else (row["low"], row["high"])
        if row["verdict"] == "unknown" and (least > 0 or most > much or (row["reason"] and math.isnan(least))):
            return {key: row[key] for key in ("verdict", "needs", "needs_unit", "reason")}
    return {"verdict": "unknown"} if opposite in unjudged else {}


def largest_tie(variant: VariantResult, baseline: VariantResult, name: str, settings: Compare) -> float:
    """The largest difference that is a tie. It does not matter which is the baseline."""
    level = (abs(variant.estimates[name].value) + abs(baseline.estimates[name].value)) / 2
    return ROUNDING + (settings.tie_engagement if name == "engagement" else settings.tie_share * level)


def _row(
    variant: VariantResult, baseline: VariantResult, name: str, settings: Compare, comparisons: int
) -> dict[str, Any]:
    """The interval is 95 %. The verdict is stricter, to allow for the number of `comparisons`."""
    ours, theirs = variant.estimates[name], baseline.estimates[name]
    difference = ours - theirs
    margin, strict = difference.margin(), difference.margin(1 - (1 - CONFIDENCE) / comparisons)
    negligible = largest_tie(variant, baseline, name, settings)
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
        "reason": FORM_REASON if verdict == "unknown" and FORM in difference.parts and not needs else None,
    }


def _needs(difference: Estimate, too_wide: float, variant: VariantResult) -> tuple[int | None, str | None]:
    """About how many traces, viewers or the like would settle this difference: of whichever widens it most."""
    if not difference.parts:
        coupled = REPLICATION in variant.metadata.draws and not math.isnan(difference.value)
        return (FEWEST_REPLICATIONS, UNITS[REPLICATION]) if coupled else (None, None)
    if (form := difference.parts.get(FORM)) and form.variance * too_wide**2 >= difference.variance:
        return None, None  # no amount would
    kind = max(difference.parts.keys() - {FORM}, key=lambda kind: difference.parts[kind].variance)
    now = {BATCH: variant.sessions, MODEL: variant.metadata.logged_views}.get(kind, difference.parts[kind].clusters)
    return math.ceil(float(f"{min(now * too_wide**2 + 1, 1e15):.2g}")), UNITS[kind]
