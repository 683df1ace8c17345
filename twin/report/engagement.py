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
MEANINGS = {
    "Impatience": "how much more likely these viewers are to leave than the average one, whatever happens",
    "Start-up, stalls, quality, switches": "how much more they mind each than the average viewer does",
}
MINDED = {"startup": "start-up delay", "stalls": "stalls", "quality": "a poor picture", "switches": "switches"}
# What sets each segment apart
APART = {
    "stall-averse": ("stalls", "mind stalls {:.0f} % more than the average"),
    "quality-seeking": ("quality", "mind a poor picture {:.0f} % more than the average"),
    "impatient": ("impatience", "are {:.0f} % more likely to leave whatever happens"),
}
NOTABLE = 0.05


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
    return render("Engagement twins", who_minds_what(twins, segments), basis, notes, parts)


def who_minds_what(twins: Twins, segments: pl.DataFrame) -> list[str]:
    """What drives the average viewer away, which viewers differ most, and how far the fit can be trusted."""
    blind, said = twins.about["blind"], []
    values, curves = viewer.bin_values(), twins.behaviour.curves
    if "stalls" not in blind:
        usual = _logged_bin(twins, viewer.STALLED, 0.5)
        said.append(
            f"After {values[viewer.STALLED, usual]:g} s of a stall, the average viewer is "
            f"{np.exp(curves[viewer.STALLED, usual]):.2g} times as likely to leave as while the video plays."
        )
    if "quality" not in blind:
        low, high = (_logged_bin(twins, viewer.QUALITY, share) for share in (0.05, 0.95))
        steady, kbps = steady_effects(curves), [float(f"{values[viewer.QUALITY, at]:.2g}") for at in (low, high)]
        said += [
            f"At a steady {kbps[0]:,.0f} kbit/s, the average viewer is {np.exp(steady[low] - steady[high]):.2g} times "
            f"as likely to leave as at {kbps[1]:,.0f}."
        ] * (low < high)
    groups = [
        f"{100 * row['viewers'] / segments['viewers'].sum():.0f} % are {row['segment']}, and {words.format(100 * more)}"
        for row in segments.to_dicts()
        for term, words in [APART.get(row["segment"], ("", ""))]
        if term and term not in blind and (more := _above_average(term, row[term])) >= NOTABLE
    ]
    said.append(f"Of your viewers, {'; '.join(groups)}." if groups else "No group of viewers stands out.")
    if unseen := [MINDED[term] for term in blind if term in MINDED]:
        said.append(f"This log cannot show how much viewers mind {' or '.join(unseen)}.")
    return [" ".join(said), _extent(twins)]


def _logged_bin(twins: Twins, feature: int, share: float) -> int:
    """The bin below which this share of the log's time lies, and at least the second."""
    spent_s = twins.logged_s[feature].cumsum()
    return max(int(spent_s.searchsorted(share * spent_s[-1])), 1)


def _above_average(term: str, value: float) -> float:
    return float(np.expm1(value)) if term == "impatience" else value - 1


def _extent(twins: Twins) -> str:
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
        return "unknown" if term in unidentified else f"{_above_average(term, value):+.0%}"

    cells = [
        [
            str(row[rows.columns[0]]),
            *(f"{row[count]:,}" for count in counts),
            *(cell(term, row[term]) for term in TERMS),
        ]
        for row in rows.to_dicts()
    ]
    return Table([*(name.capitalize() for name in (rows.columns[0], *counts)), *TERM_LABELS], cells, terms=MEANINGS)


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
    text = "A segment is a group of viewers, named after what most sets them apart."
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
