"""What each column of metadata holds, and whether it is safe to learn from."""

import re
from collections.abc import Collection

import polars as pl

from twin.demand.releases.standing import ranked
from twin.inputs.demand.releases import CORE, ID_NAME

AFTER_RELEASE = re.compile(
    r"(^|_)(views?|viewers|viewed|plays|streams|watch(ed|es|ing)?|likes|dislikes|comments|shares|favou?rites|votes?"
    r"|reviews|ratings?|scored?|rank(ed|ing)?|popularity|members|downloads|revenue|gross|box_office|hot|hit)(_|$)"
)
GIVES_AWAY = 0.85  # a correlation with the outcome that nothing known before release should reach
FEWEST_TO_JUDGE = 20


def kinds_of(titles: pl.DataFrame) -> dict[str, str]:
    """`number`, `category`, `list` or `text`, for the title and each column of metadata that has values."""
    columns = [column.drop_nulls() for column in titles.drop(CORE, strict=False)]
    return {"title": "text"} | {column.name: _kind(column) for column in columns if len(column)}


def screen(
    known: pl.DataFrame, coming: pl.DataFrame, trusted: Collection[str] = ()
) -> tuple[dict[str, str], dict[str, str]]:
    """The kinds of the columns to use, and the reason against each of the rest."""
    kinds = kinds_of(known)
    outcomes = ranked(known).select("standing", "hot", views=known["views"].rank()).cast(pl.Float64)
    reasons = {
        name: _objection(known[name], kinds[name], outcomes) if name in kinds else "is empty"
        for name in known.columns
        if name not in (*CORE, *trusted)
    }
    late = filled_in_later(known, coming, reasons)
    refused = late | {name: reason for name, reason in reasons.items() if reason}
    return {name: kind for name, kind in kinds.items() if name not in refused}, refused


def filled_in_later(known: pl.DataFrame, coming: pl.DataFrame, names: Collection[str]) -> dict[str, str]:
    """Columns that new titles lack more often than chance explains. A model would take that for a sign of failure."""
    found = {}
    for name in names if len(known) and len(coming) else ():
        old, new = known[name].count(), coming[name].count()
        before, now, both = old / len(known), new / len(coming), (old + new) / (len(known) + len(coming))
        error = (both * (1 - both) * (1 / len(known) + 1 / len(coming))) ** 0.5
        if now < 0.8 * before and before - now > 3 * error:
            found[name] = f"seems to be filled in after release ({before:.0%} of past titles, {now:.0%} of new ones)"
    return found


def _kind(values: pl.Series) -> str:
    if values.dtype.is_numeric():
        return "number"
    cells = pl.col(values.name).cast(pl.String)
    listed, words = (
        values.to_frame().select(a=cells.str.contains(r"\|").mean(), b=cells.str.count_matches(r"\S+").mean()).row(0)
    )
    if listed > 0.01:
        return "list"
    return "text" if words >= 3 and values.n_unique() > 0.15 * len(values) else "category"


def _objection(column: pl.Series, kind: str, outcomes: pl.DataFrame) -> str | None:
    values, outcomes = column.drop_nulls(), outcomes.filter(column.is_not_null())
    distinct = values.n_unique() / len(values)
    if kind != "number" and values.cast(pl.String).str.contains(r"^\d{4}-\d\d-\d\d|^\d\d?[./]\d\d?[./]\d{4}").all():
        return "holds dates"
    if kind == "category" and distinct > (0.5 if ID_NAME.search(column.name) else 0.9):
        return "looks like an id"
    if kind == "number" and AFTER_RELEASE.search(column.name):
        return "is named like something counted after release"
    if len(values) < FEWEST_TO_JUDGE or values.n_unique() == 1 or kind == "text":
        return None
    if kind == "number":
        if distinct == 1 and (values % 1 == 0).all() and (values.sort().diff() == 1).sum() > len(values) / 2:
            return "looks like an id"
        guess = pl.lit(values.rank())
        links = outcomes.select(pl.corr(guess, name).abs().alias(name) for name in outcomes.columns)
    else:
        # A value's mean outcome among the other titles that have it, so that rare values prove nothing.
        others = (pl.all().sum().over("value") - pl.all()) / (pl.len().over("value") - 1)
        guesses = outcomes.with_columns(value=values.rank("dense")).select(others).fill_nan(None)
        links = outcomes.select(
            pl.corr(pl.lit(guesses[name].fill_null(strategy="mean")), name).alias(name) for name in outcomes.columns
        )
    link = links.fill_nan(0).fill_null(0).max_horizontal().item()
    return f"may give the outcome away (correlation {link:.2f})" if link >= GIVES_AWAY else None
