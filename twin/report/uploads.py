"""Tables and pages for uploads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from twin.demand.uploads.genres import ALL, Genres
from twin.demand.uploads.history import History, dates
from twin.demand.uploads.models import DEFAULT, SIMPLE
from twin.report.backtest import model_advice, model_label, scores_table
from twin.report.forecast import forecast_figure
from twin.report.page import Figure, Part, Table, axes, render
from twin.report.styles import told_apart

# For each column of the fit: its header and its format
PARAMETERS = {
    "uploads": ("uploads", ","),
    "uploads_per_day": ("a day, now", ",.1f"),
    "background_per_day": ("background a day", ",.2f"),
    "branching": ("branching", ".2f"),
    "decay_per_day": ("decay a day", ",.1f"),
    "aic_less_poisson": ("AIC less Poisson's", ",.0f"),
    "ks_p": ("KS p", ".3f"),
}
TAGS = {"tags": ("commonest tags", "s")}
CAUSES = {
    "background_share": ("background", ".0%"),
    "self_share": ("own uploads", ".0%"),
    "popularity_share": ("more popular ones", ".0%"),
    "overlap_share": ("both", ".0%"),
    "outside_share": ("neither", ".0%"),
}
FIT_TEXT = (
    "Branching is the mean number of uploads that one upload sets off, and ± is one standard error. An AIC below "
    "Poisson's means a better fit than steady random uploads. A small KS p means that the model misses some timing."
)
CAUSES_TEXT = (
    "Background is the share of uploads that no earlier one set off. The other columns divide the rest by what went "
    "before, and need `uploader` and `views`. They show timing, and do not prove a cause."
)
ERROR_TEXT = "Error: the misses of each genre's count, summed, as a percentage of the true counts."


def basis(path: Path, model: str, genres: Genres, history: History) -> dict[str, str]:
    days = dates(history.start, history.length)
    return {
        "Log": path.name,
        "Model": model,
        "History": f"{len(history.rows):,} uploads, {days[0]} to {days[-1]}",
        "Genres": f"{len(genres.names)}, {genres.method}",
    }


def genre_table(genres: pl.DataFrame, columns: dict[str, tuple[str, str]]) -> Table:
    if "branching" in genres:  # without offspring, the decay means nothing
        genres = genres.with_columns(pl.when(pl.col("branching") > 0).then("decay_per_day"))
    shown = {name: style for name, style in columns.items() if name in genres and genres[name].count()}

    def cell(row: dict[str, Any], name: str) -> str:
        return " ± ".join(format(row[key], shown[name][1]) for key in (name, f"{name}_se") if row.get(key) is not None)

    rows = [[row["genre"], *(cell(row, name) for name in shown)] for row in genres.to_dicts()]
    return Table(["genre", *(header for header, _ in shown.values())], rows)


def fit_answer(genres: pl.DataFrame) -> list[str]:
    return [f"The log ends at about {genres['uploads_per_day'].sum():,.1f} uploads a day."]


def fit_report(genres: pl.DataFrame, basis: dict[str, str], notes: list[str]) -> str:
    parts = [Part("Genres", FIT_TEXT, genre_table(genres, PARAMETERS))]
    if genres["tags"].count():
        parts.insert(0, Part("Their tags", "", replace(genre_table(genres, TAGS), name_columns=2)))
    if "background_share" in genres:
        parts.append(Part("What set uploads off", CAUSES_TEXT, genre_table(genres, CAUSES)))
    return render("Uploads model", fit_answer(genres), basis, notes, parts)


def totals_table(rows: pl.DataFrame) -> Table:
    headers = {"cumulative": f"uploads, {rows['date'][0]} to {rows['date'][-1]}", "storage_gb": "storage, GB"}
    totals = rows.group_by("genre", maintain_order=True).last().to_dicts()
    shown = [name for name in headers if name in rows]
    return Table(
        ["genre", *(header for name in shown for header in (headers[name], "80 % interval"))],
        [[row["genre"], *(cell for name in shown for cell in _with_interval(row, name))] for row in totals],
    )


def _with_interval(row: dict[str, Any], name: str) -> tuple[str, str]:
    style = ",.1f" if name == "storage_gb" else ",.0f"
    return format(row[name], style), " to ".join(format(row[f"{name}_{end}"], style) for end in ("low", "high"))


def outlook(rows: pl.DataFrame) -> list[str]:
    last = rows.filter(genre=ALL).row(-1, named=True)
    total, interval = _with_interval(last, "cumulative")
    said = [f"Expect {total} uploads in the next {rows['date'].n_unique()} days (80 % interval: {interval})."]
    if "storage_gb" in last:
        said.append("One copy of them needs {} GB ({}).".format(*_with_interval(last, "storage_gb")))
    return said


def forecast_report(rows: pl.DataFrame, history: History, basis: dict[str, str], notes: list[str]) -> str:
    past = {ALL: history.counts.sum(axis=0)} | dict(zip(history.genres, history.counts, strict=True))
    figures = []
    for genre, counts in past.items():
        ahead = rows.filter(genre=genre).to_dict(as_series=False)
        seen = (dates(history.start, history.length).to_list(), counts.tolist())
        line, band = (ahead["date"], ahead["forecast"]), (ahead["low"], ahead["high"])
        figures.append(forecast_figure(genre, seen, line, band, x="date", y="uploads a day"))
    return render("Uploads forecast", outlook(rows), basis, notes, [Part("By genre", "", totals_table(rows), figures)])


def errors_table(rows: pl.DataFrame) -> Table:
    """A row a model, and a column for each length of training."""
    named = rows.with_columns(column=pl.format("error, %, {} training days", "train_days"))
    wide = named.pivot("column", index=["model", "default"], values="error")
    cells = [
        [model_label(name, default), *(f"{100 * e:.1f}" for e in errors)] for name, default, *errors in wide.rows()
    ]
    return Table(["model", *wide.columns[2:]], cells)


def verdict(rows: pl.DataFrame) -> list[str]:
    errors = rows.group_by("model", maintain_order=True).agg(pl.mean("error"))
    sentences = [model_advice(dict(errors.rows()), DEFAULT)]
    for (days,), scores in rows.group_by("train_days", maintain_order=True):
        ours = scores.row(by_predicate=pl.col("model") == DEFAULT, named=True)
        simple = scores.filter(pl.col("model").is_in(SIMPLE)).sort("error").row(0, named=True)
        sentences.append(
            f"From {days} days, the default misses by {100 * ours['error']:.1f} %, and the best simple model, "
            f"{simple['model']}, by {100 * simple['error']:.1f} %."
        )
    return sentences


def backtest_report(rows: pl.DataFrame, basis: dict[str, str], notes: list[str]) -> str:
    errors = errors_table(rows)
    lengths = rows["train_days"].unique(maintain_order=True).to_list()
    models, *columns = zip(*errors.rows, strict=True)
    as_in_paper = Table(
        ["training days", *models], [[str(d), *cells] for d, cells in zip(lengths, columns, strict=True)]
    )
    bars = told_apart(
        {"type": "bar", "name": f"{days} training days", "x": models, "y": [*map(float, cells)]}
        for days, cells in zip(lengths, columns, strict=True)
    )
    more = "Total error is that of all genres' sum. Coverage is how often the 80 % interval held a genre's count."
    parts = [
        Part("Errors", ERROR_TEXT, as_in_paper, [Figure("Error by model", bars, axes("model", "error, %"))]),
        Part("All scores, as fractions", more, scores_table(rows)),
    ]
    return render("Uploads backtest", verdict(rows), basis, notes, parts)
