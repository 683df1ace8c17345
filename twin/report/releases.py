"""Reports on new releases."""

import polars as pl

from twin.report.backtest import bar_chart, scores_table
from twin.report.page import Figure, Part, Table, axes, render
from twin.report.styles import told_apart

LISTED = 200
DRAWN = 30
MEASURES = {"f1": "F1", "average_precision": "Average precision"}
LEAD = "The default's average precision less this model's. Intervals come from resampling the tested titles."


def forecast_table(rows: pl.DataFrame) -> Table:
    return Table(
        ["title", "release", "chance, %", "call"],
        [
            [title, f"{release:%Y-%m-%d}", f"{100 * chance:.0f}", "hot" if hot else "cold"]
            for title, release, chance, hot in rows.rows()
        ],
    )


def headline(rows: pl.DataFrame) -> str:
    return (
        f"Called hot: {rows['hot'].sum():,} of {len(rows):,} titles. "
        f"By their chances, about {rows['hot_chance'].sum():,.0f} will be."
    )


def forecast_report(rows: pl.DataFrame, threshold: float, basis: dict[str, str], notes: list[str]) -> str:
    top = rows.head(DRAWN)
    names, layout = top["title"].to_list(), {"xaxis": {"range": [0, 1]}}
    figure = bar_chart("The likeliest hits", names, top["hot_chance"], top["hot"], "chance of being hot", **layout)
    text = f"A title is called hot from a chance of {100 * threshold:.0f} %. forecast.csv holds every title."
    parts = [Part("Forecast", text, None, [figure]), Part("Titles", "", forecast_table(rows.head(LISTED)))]
    return render("New releases", [headline(rows)], basis, notes, parts)


def verdict(rows: pl.DataFrame) -> list[str]:
    ours = rows.row(0, named=True)
    rival = rows.filter(~pl.col("default")).sort("average_precision").row(-1, named=True)
    name = f"{rival['model']} {rival.get('setting', '')}".strip()
    if rival["default_lead_low"] <= 0 <= rival["default_lead_high"]:
        against = f"These titles cannot tell it from the best of the others, {name}."
    else:
        against = (
            f"It ranks titles {'better' if rival['default_lead'] > 0 else 'worse'} than the best of the others, {name}."
        )
    return [
        f"Consider {name}." if rival["default_lead_high"] < 0 else "Keep the default model.",
        f"The default finds {100 * ours['recall']:.0f} % of hot titles, and {100 * ours['precision']:.0f} % "
        "of those it calls hot are.",
        against,
    ]


def backtest_report(rows: pl.DataFrame, losses: dict[str, list[float]], basis: dict[str, str], notes: list[str]) -> str:
    names = [f"{row['model']} {row.get('setting', '')}".strip() for row in rows.to_dicts()]
    figures = []
    for name, caption in MEASURES.items():
        title = f"{caption}, with its 95 % interval"
        figures.append(bar_chart(title, names, rows[name], rows["default"], caption))
        above, below = rows[f"{name}_high"] - rows[name], rows[name] - rows[f"{name}_low"]
        figures[-1].data[0]["error_x"] = {"array": above.to_list(), "arrayminus": below.to_list()}
    curves = [
        {"type": "scatter", "name": name, "x": list(range(1, len(curve) + 1)), "y": curve}
        for name, curve in losses.items()
    ]
    figures.append(
        Figure("The network's training loss, in the last fold", told_apart(curves), axes("epoch", "cross-entropy"))
    )
    parts = [Part("Scores", "", scores_table(rows), figures)]
    return render("New releases backtest", verdict(rows), basis | {"Default lead": LEAD}, notes, parts)
