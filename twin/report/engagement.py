"""The report of fitted twins."""

from typing import Any

import numpy as np
import polars as pl

from simulator import viewer
from twin.engagement.blocks import TERMS
from twin.engagement.model import Twins
from twin.engagement.steady import steady_effects
from twin.report.page import Figure, Part, Table, axes, label, render
from twin.report.service import ABOUT_FIDELITY, fidelity_rows
from twin.report.styles import told_apart

MOST_VIEWERS = 2000  # the most active; viewers.parquet has all
TERM_LABELS = ("Impatience", "Start-up", "Stalls", "Quality", "Switches")  # in the order of TERMS


def fit_report(
    name: str, twins: Twins, segments: pl.DataFrame, baseline: pl.DataFrame, dropped: dict[str, int], notes: list[str]
) -> str:
    parts = [*_checks(twins.about["checks"]), _effects(twins), *_viewers(twins, segments)]
    if len(baseline):
        parts.append(Part("How well service.yaml reproduces the log", ABOUT_FIDELITY, fidelity_rows(baseline)))
    parts.append(Part("Cleaning", table=dropped_table(dropped)))
    basis = {
        "log": f"{name} (synthetic)" if twins.about["synthetic"] else name,
        "limit": "What-if accuracy is shown on simulated viewers only.",
    }
    return render("Engagement twins", [headline(twins)], basis, notes, parts)


def headline(twins: Twins) -> str:
    text = f"Twins of {len(twins.viewers):,} viewers, from {twins.viewers['views'].sum():,} views."
    if retention := twins.about["checks"].get("retention"):
        gap = np.abs(np.subtract(retention["predicted"], retention["observed"])).max()
        text += f" On held-out views, predicted retention is within {100 * gap:.1f} points of what was observed."
    return text


def dropped_table(dropped: dict[str, int]) -> Table:
    return Table(["Rule", "Dropped"], [[rule, f"{count:,}"] for rule, count in dropped.items()])


def sensitivity_table(rows: pl.DataFrame, unidentified: list[str], *counts: str) -> Table:
    """Sensitivities as percentages above or below the average viewer's. The first column of `rows` names each row."""

    def cell(term: str, value: float) -> str:
        return "unknown" if term in unidentified else f"{np.expm1(value) if term == 'impatience' else value - 1:+.0%}"

    cells = [
        [
            str(row[rows.columns[0]]),
            *(f"{row[count]:,}" for count in counts),
            *(cell(term, row[term]) for term in TERMS),
        ]
        for row in rows.to_dicts()
    ]
    return Table([*(name.capitalize() for name in (rows.columns[0], *counts)), *TERM_LABELS], cells)


def _checks(checks: dict[str, Any]) -> list[Part]:
    if not checks:
        return []
    shares = np.linspace(0, 100, viewer.BINS + 1).round(1).tolist()
    curves = [
        {"name": side, "x": shares, "y": (100 * np.array(values)).round(2).tolist(), "line": {"dash": dash}}
        for (side, values), dash in zip(checks["retention"].items(), ("solid", "dot"), strict=True)
    ]
    predicted, observed = (checks["quits_per_minute"][side] for side in ("predicted", "observed"))
    points = [
        {
            "name": "tenths of the predicted quits",
            "x": predicted,
            "y": observed,
            "mode": "markers",
            "marker": {"size": 9},
        },
        {"name": "perfect", "x": predicted, "y": predicted, "mode": "lines", "line": {"dash": "dot", "color": "#999"}},
    ]
    logarithmic = {"type": "log"}
    figures = [
        Figure("Retention", curves, axes("Share of the video, %", "Still watching, %", yaxis={"rangemode": "tozero"})),
        Figure(
            "Calibration",
            points,
            axes("Predicted quits a minute", "Observed", xaxis=logarithmic, yaxis=logarithmic, showlegend=False),
        ),
    ]
    text = f"Each viewer's latest tenth, {checks['views']:,} views, predicted by a fit that had not seen them."
    return [Part("Held-out views", text, figures=figures)]


def _effects(twins: Twins) -> Part:
    values, tables, figures = viewer.bin_values(), twins.behaviour.curves, []
    stalled, steady = tables[viewer.STALLED], steady_effects(tables)
    effects = {
        "stalls": ("During a stall", "Seconds stalled so far", viewer.STALLED, stalled, "linear"),
        "quality": ("At a steady bitrate", "kbit/s", viewer.QUALITY, steady, "log"),
    }
    for effect, (title, unit, feature, table, scale) in effects.items():
        if effect not in twins.about["blind"]:
            seen = twins.logged_s[feature] > 0
            line = {"x": values[feature, seen].tolist(), "y": np.exp(table[seen]).tolist()}
            ranges = {"xaxis": {"type": scale}, "yaxis": {"rangemode": "tozero"}}
            figures.append(Figure(title, [line], axes(unit, "Times the usual chance of leaving", **ranges)))
    return Part("The average viewer", "" if figures else "This log shows neither stalls nor bitrate.", figures=figures)


def _viewers(twins: Twins, segments: pl.DataFrame) -> list[Part]:
    unidentified = twins.about["blind"]
    shown = twins.viewers.sort("views", descending=True, maintain_order=True).head(MOST_VIEWERS)
    across, up = (
        ("stalls", "Sensitivity to stalls, times the average") if "stalls" not in unidentified else ("views", "Views")
    )
    clouds = [
        {
            "name": str(segment),
            "mode": "markers",
            "x": rows["impatience"].to_list(),
            "y": rows[across].to_list(),
            "text": list(map(label, rows["viewer"])),
        }
        for (segment,), rows in shown.sort("segment").group_by("segment", maintain_order=True)
    ]
    text = (
        "Against the average viewer. Impatience raises the chance of leaving throughout; the others scale one effect."
    )
    listed = f"The {len(shown):,} with most views; viewers.parquet has all." if len(shown) < len(twins.viewers) else ""
    return [
        Part(
            "Viewer segments",
            text,
            sensitivity_table(segments, unidentified, "viewers", "views"),
            [Figure("Viewers", told_apart(clouds), axes("Impatience (log hazard)", up))],
        ),
        Part("Each viewer", listed, sensitivity_table(shown, unidentified, "views")),
    ]
