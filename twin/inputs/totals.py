"""A spreadsheet's row of totals, above or below the data, is left out and counted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from math import isclose
from typing import TYPE_CHECKING

import numpy as np

from simulator.arrays import Floats
from twin.inputs.date_column import TIME_COLUMNS
from twin.inputs.notes import counted
from twin.inputs.table import Table

if TYPE_CHECKING:
    import polars as pl

TOTAL = re.compile(r"(?i)((grand |sub-?)?total[se]?|total g[eé]n[eé]ral|totaal|sum|summe|gesamt(ergebnis|summe)?):?")
MEAN = re.compile(r"(?i)(mean|average|avg):?")
FIRST_WORDS = re.compile(r'[ \t",;|]*([^\W\d]+(?:[ -][^\W\d]+)?:?)(?:[\t",;|]|$| +[\d ])')
FIGURE = re.compile(r"(?i)\+?\d[\d.,' \u00a0\u202f\u2019]*(e[-+]?\d+)?")
LEFT_OUT = "rows of totals left out"
FEWEST_ROWS, FEWEST_CELLS = 3, 10  # fewer may add up by chance
ROUNDING = 0.005  # a sheet adds up digits that it does not save
NEAR_ROWS, END_ROWS, END_CHARACTERS = 100, 3, 4096


def end_labels(body: str, first_line: int, line_count: int) -> dict[int, str]:
    """By line, the labels with which a text's first and last lines begin. Their column may not be one that is read."""
    last = body[-END_CHARACTERS:].split("\n")[1:][-END_ROWS:]
    lines = {first_line: body[:END_CHARACTERS].partition("\n")[0]}
    lines |= enumerate(last, first_line + line_count - len(last))
    words = {number: found[1] for number, line in lines.items() if (found := FIRST_WORDS.match(line))}
    return {number: word for number, word in words.items() if _is_label(word)}


def without_totals(tables: Iterable[Table]) -> Iterator[Table]:
    """Two pieces are held back, so that a long file's last row has many to be judged by."""
    held: list[Table] = []
    count, is_long = 0, False
    for table in tables:
        if len(held) == 2:
            count += 0 if is_long else _drop_totals(held, 0, partial=True)
            is_long = True
            yield from held[:-1]
            del held[:-1]
        held.append(table)
    notes = held[-1].notes
    count += sum(_drop_totals(held, end, partial=is_long) for end in ((-1,) if is_long else (-1, 0)))
    held[-1] = replace(held[-1], notes=notes + counted(LEFT_OUT, count))
    yield from held


def without_subtotals(table: Table, name: str, amount: str) -> Table:
    """Rows anywhere that `name` labels as totals, if their amounts come to those of all the others."""
    labels = [] if name in table.typed else list(filter(TOTAL.fullmatch, table.cells[name].unique()))
    if not labels:
        return table
    labelled, amounts = table.cells[name].is_in(labels).to_numpy(), table.numbers(amount, missing_ok=True)
    if labelled.all() or not isclose(np.nansum(amounts[labelled]), np.nansum(amounts[~labelled]), rel_tol=ROUNDING):
        return table
    return replace(table.only(~labelled), notes=table.notes + counted(LEFT_OUT, labelled.sum()))


def _drop_totals(pieces: list[Table], end: int, *, partial: bool) -> int:
    """From the start (0) or the end (-1) of the pieces. `partial` says that the file has more."""
    count = 0
    while count < END_ROWS and sum(len(each.lines) for each in pieces) > 1 and _is_total(pieces, end, partial):
        count += 1
        pieces[end] = pieces[end].only(pieces[end].lines != pieces[end].lines[end])
        if not len(pieces[end].lines):
            del pieces[end]
    return count


def _is_total(pieces: Sequence[Table], end: int, partial: bool) -> bool:
    table = pieces[end]
    columns = {name: (table.typed if name in table.typed else table.cells)[name] for name in table.cells}
    row = {name: str(column[end]) for name, column in columns.items()}
    figures = [name for name, cell in row.items() if FIGURE.fullmatch(cell)]
    label = table.labels.get(table.lines[end]) or next(filter(_is_label, row.values()), "")
    if not label:
        has_date = any(cell[:1].isdigit() for name, cell in row.items() if name not in figures)
        if has_date or not any(_outweighs_neighbours(columns[name], end) for name in figures):
            return False  # nearly always, and before any work on whole columns

    import polars as pl

    from twin.inputs.cells import is_missing

    kept = [(each.lines != table.lines[end]) & ~np.isin(each.lines, list(each.labels)) for each in pieces]
    cells = {name: table.cells[name][end] for name in row}
    others = {
        name: pl.concat(each.cells[name].filter(rows) for each, rows in zip(pieces, kept, strict=True)) for name in row
    }
    blank = {name for name, cell in cells.items() if is_missing(pl.Series([cell]))[0]}
    repeated = {cells[name] for name in row.keys() - blank - set(figures) if cells[name] in others[name]}
    readings = [_readings(cells[name], others[name]) for name in figures]
    sums = [max((_summed(*reading, partial) for reading in each), default=0) for each in readings]
    means = [max((_averaged(*reading) for reading in each), default=0) for each in readings]
    times = row.keys() & {*TIME_COLUMNS, "date"}
    if not label or label in repeated:  # then it is a name
        agree = all(
            summed >= FEWEST_ROWS or (averaged and name not in times)  # any Unix time is near the mean
            for name, summed, averaged in zip(figures, sums, means, strict=True)
        )
        return agree and not repeated and sum(sums) >= FEWEST_CELLS
    if MEAN.fullmatch(label):
        return sum(means) >= FEWEST_CELLS
    is_timed = any(re.search(r"\d", cells[name]) for name in times)
    is_largest = any(each and all(total > values.max() for total, values in each) for each in readings)
    return max(sums, default=0) > 1 or (not is_timed and (is_largest or bool(blank)))


def _is_label(cell: str) -> bool:
    return bool(TOTAL.fullmatch(cell) or MEAN.fullmatch(cell))


def _outweighs_neighbours(column: pl.Series, end: int) -> bool:
    """Roughly, under either decimal mark."""
    own, *near = column.tail(NEAR_ROWS).to_list()[::-1] if end else column.head(NEAR_ROWS).to_list()
    for mark in ".," if isinstance(own, str) else ".":
        most = _roughly(own, mark) * (1 + ROUNDING)
        if all(so_far < most for so_far in accumulate(_roughly(cell, mark) for cell in near)):
            return True
    return False


def _roughly(cell: object, mark: str) -> float:
    try:
        return float(re.sub(rf"[^-\d{mark}eE]", "", str(cell)).replace(",", "."))
    except ValueError:
        return 0.0


def _readings(cell: str, others: pl.Series) -> list[tuple[float, Floats]]:
    """A cell's number and the others of its column, under each decimal mark that reads the most."""
    from twin.inputs.numbers import to_numbers

    readings = [to_numbers(others.clone().extend_constant(cell, 1), mark).fill_nan(None) for mark in ".,"]
    most = max(each.count() for each in readings)
    found = [(each[-1], each[:-1].to_numpy()) for each in readings if each.count() == most and each[-1] is not None]
    usable = ((total, values[(values >= 0) & (values < np.inf)]) for total, values in found)
    return [(total, values) for total, values in usable if values.any()]


def _summed(total: float, values: Floats, partial: bool) -> int:
    """How many cells add up to the total; 0 if they do not."""
    adds_up = isclose(total, values.sum(), rel_tol=ROUNDING) or (partial and total > values.sum())
    return int(np.count_nonzero(values)) * bool(adds_up)


def _averaged(mean: float, values: Floats) -> int:
    """Likewise. In a column of one value, every row is the mean."""
    return len(values) * bool(np.ptp(values) > 0 and isclose(mean, values.mean(), rel_tol=ROUNDING))
