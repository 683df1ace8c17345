"""Rows that are labelled as totals. `Total` may also be a name, so the label alone does not settle it."""

from collections.abc import Sequence
from math import isclose

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twin.inputs.names import NAMES, TIMES
from twin.inputs.table import Table, to_numbers

TOTAL = r"(?i)^((grand |sub-?)?total[se]?|total g[eé]n[eé]ral|totaal|sum|summe|gesamt(ergebnis|summe)?):?$"
ROLLED_UP = r"(?i)^(null|\(?all\)?)$"  # in place of a name, as SQL and pivot tables label a total
FEWEST_SUMMED = 3  # cells; fewer may add up by chance


def totals(
    table: Table, first: pl.Series | None, heading: str, required: Sequence[str], is_whole: bool
) -> NDArray[np.bool_]:
    """The labelled rows that cannot be data, or that add up the others. A label is a name, or in the `first` column."""
    names, times = [name for name in required if NAMES.fullmatch(name)], [name for name in TIMES if name in table]
    labelled = np.zeros(len(table.lines), bool)
    first = first if first is not None and str(first.max()) >= "A" else None  # it is quicker to rule out any letter
    for cells, label in [(first, TOTAL), *((table.columns[name], f"{TOTAL}|{ROLLED_UP}") for name in names)]:
        if cells is not None and cells.dtype == pl.String:
            labelled |= cells.str.contains(label).to_numpy()
    if not labelled.any():
        return labelled
    rows = table.only(labelled)
    amounts = [name for name in table.columns if not (name in times or NAMES.fullmatch(name))]
    faults = [rows.cells(name) == "" for name in names] + [~rows.cells(name).str.contains(r"\d") for name in times[:1]]
    if not faults:  # a table of numbers: the label takes the place of one, or stands in a column without a name
        faults = [~rows.cells(name).str.contains(r"\d") for name in amounts]
        faults += [pl.Series([not heading] * len(rows.lines))]
    summed = 0
    for name in amounts:
        numbers = to_numbers(table.cells(name), table.dialect.decimal or ".").fill_null(0).to_numpy()
        total, others, count = numbers[labelled].sum(), numbers[~labelled].sum(), np.count_nonzero(numbers[~labelled])
        if not is_whole:  # then only the nearest rows are at hand
            summed += FEWEST_SUMMED if total > others and len(rows.lines) == 1 else 0
        elif isclose(total, others, rel_tol=1e-6) and count > len(rows.lines):
            summed += int(count)
        elif total and len(rows.lines) > 1:  # several rows may add up by chance in one column, so all must
            summed = 0
            break
    labelled[labelled] = np.any(faults, axis=0) | (summed >= FEWEST_SUMMED)
    return labelled
