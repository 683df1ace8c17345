"""The report of a run."""

from typing import Any

import numpy as np
import polars as pl

from twin.experiment.answer import change, number
from twin.experiment.metrics import METRICS
from twin.experiment.result import Result
from twin.report.page import COLOURS, Figure, Part, Table, axes, label, render

MOST_ROWS = 30  # in one figure
MARKS = {
    "better": ("#0072B2", "circle"),
    "worse": ("#D55E00", "x"),
    "trade-off": ("#E69F00", "diamond"),
    "tie": ("#555555", "square"),
    "unknown": ("#999999", "circle-open"),
}


def run_report(result: Result) -> str:
    benefit, cost = result.about["headline"]
    ranked = result.summary.sort(benefit, descending=True, nulls_last=True, maintain_order=True)
    parts = [
        _ranking(result, ranked),
        *_differences(result, ranked),
        _trade_off(result, ranked, benefit, cost),
        _metrics(ranked),
    ]
    return render(result.about["name"], result.answer, result.about["basis"], result.failures + result.notes, parts)


def _scale(metric: str) -> float:
    return 100.0 if METRICS[metric].is_share else 1.0


def _title(metric: str, unit: str = "%") -> str:
    return METRICS[metric].label + f", {unit}" * METRICS[metric].is_share


def _ranking(result: Result, ranked: pl.DataFrame) -> Part:
    compared = {(row["variant"], row["metric"]): row for row in result.comparison.to_dicts()}
    baselines = list(result.comparison["baseline"].unique(maintain_order=True))
    headers, rows = ["Variant"], [[name] for name in ranked["variant"]]
    for metric in result.about["headline"]:
        headers += [METRICS[metric].label, *["Difference (95 %)", "Verdict"] * bool(baselines)]
        for cells, (name, value) in zip(rows, ranked.select("variant", metric).rows(), strict=True):
            found = compared.get((name, metric))
            against = [change(found), found["verdict"]] if found else ["", "baseline" * (name in baselines)]
            cells += [number(metric, value), *against * bool(baselines)]
    named = baselines[0] if len(baselines) == 1 else "the baseline that meets the same conditions"
    text = f"Differences are paired, against {named}. Those of shares are in points." if baselines else ""
    return Part("Ranking", text, Table(headers, rows))


def _differences(result: Result, ranked: pl.DataFrame) -> list[Part]:
    if result.comparison.is_empty():
        return []
    shown = ranked.select("variant").join(result.comparison, on="variant", maintain_order="left")
    figures = []
    for metric in dict.fromkeys([*result.about["headline"], "stall_ratio", "mean_bitrate_kbps"]):
        rows = shown.filter(pl.col("metric") == metric).head(MOST_ROWS)
        rows = rows.with_columns(pl.col("difference", "low", "high") * _scale(metric))
        data = [_intervals(group, str(verdict)) for (verdict,), group in rows.group_by("verdict", maintain_order=True)]
        order = {
            "type": "category",
            "categoryorder": "array",
            "categoryarray": list(map(label, rows["variant"][::-1])),
        }
        layout = axes("Difference from the baseline", xaxis={"rangemode": "tozero"}, yaxis=order, showlegend=True)
        figures.append(Figure(_title(metric, "points"), data, layout | {"height": 120 + 26 * len(rows)}))
    text = "Bars are 95 % intervals. Verdicts are stricter, since they allow for the number of comparisons."
    return [Part("Differences", text, figures=figures)]


def _intervals(rows: pl.DataFrame, verdict: str) -> dict[str, Any]:
    colour, symbol = MARKS[verdict]
    return {
        "name": verdict,
        "mode": "markers",
        "x": rows["difference"].to_list(),
        "y": list(map(label, rows["variant"])),
        "error_x": {"array": (rows["high"] - rows["difference"]).to_list(), "color": colour},
        "marker": {"color": colour, "symbol": symbol, "size": 9},
    }


def _trade_off(result: Result, ranked: pl.DataFrame, benefit: str, cost: str) -> Part:
    points = {
        "mode": "markers+text" if len(ranked) <= 12 else "markers",
        "x": ranked[cost].to_list(),
        "y": (ranked[benefit] * _scale(benefit)).to_list(),
        "text": list(map(label, ranked["variant"])),
        "textposition": "top center",
        "cliponaxis": False,
        "marker": {"size": 10},
    }
    figures = [Figure("What viewers get, against traffic", [points], axes(_title(cost), _title(benefit)))]
    if result.sessions is not None and benefit == "engagement":
        grid, curves = np.linspace(0, 1, 51), []
        for name in ranked["variant"][: len(COLOURS)]:
            shares = np.sort(result.sessions.filter(pl.col("variant") == name)["watch_share"].to_numpy())
            left = 100 * (1 - np.searchsorted(shares, grid) / max(len(shares), 1))
            curves.append({"name": label(name), "x": (100 * grid).tolist(), "y": left.round(2).tolist()})
        figures.append(Figure("Retention", curves, axes("Share of the video, %", "Still watching, %")))
    return Part("Viewing and traffic", figures=figures)


def _metrics(ranked: pl.DataFrame) -> Part:
    names = [name for name in METRICS if name in ranked.columns]
    rows = [
        [row["variant"], f"{row['sessions']:,}", *(number(name, row[name]) for name in names)]
        for row in ranked.to_dicts()
    ]
    headers = ["Variant", "Sessions", *(METRICS[name].label for name in names)]
    return Part("Every metric", "Traffic and cost are for one replication, after warm-up.", Table(headers, rows))
