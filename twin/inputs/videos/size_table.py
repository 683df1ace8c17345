"""A table with a row for each segment, a `bytes_<kbps>` column for each rung, and perhaps an `init` row."""

import re
from pathlib import Path

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.encoding import checked_ladder
from simulator.errors import TwinError
from twin.inputs.columns import locate
from twin.inputs.dialect import NO_OPTIONS
from twin.inputs.names import PANDAS_INDEX, column_key
from twin.inputs.sheets import Header, open_sheet
from twin.inputs.table import Table
from twin.inputs.tables import located_tables
from twin.inputs.videos.size_lists import SIZE, inferred_segment_s
from twin.inputs.videos.source import Source, Wanted, about

RUNG = re.compile(r"bytes_?(\d+)_?(?:k|kbps|kbit_s)?")
INIT_SHARE = 0.05  # of a usual segment
INDEX = r"(segment|seg|chunk)(_?(index|number|no|id))?|idx|number"


def read(path: Path, wanted: Wanted) -> Source:
    table, rates_kbps = _table(path)
    with about(path):
        ladder_kbps = checked_ladder(sorted(rates_kbps.values()))
    cells = np.column_stack([_sizes(table, name) for name in sorted(rates_kbps, key=rates_kbps.__getitem__)])
    segment_rows = _segment_rows(table)
    sizes = cells[segment_rows]
    notes = [f"In {path.name}, {note}." for note in table.notes]
    if "index" not in table and (np.diff(segment_rows) < 0).any():
        notes.append(
            f"In {path.name}, rows are put in the order of their unnamed numbers. Delete those to keep the file's."
        )
    if len(sizes) == len(cells) and np.all(sizes[0] < INIT_SHARE * np.median(sizes, axis=0)):
        notes.append("The first row is read as a segment. If it is the init segment, label it `init`.")
    segment_s = inferred_segment_s(path, sizes, ladder_kbps, wanted, notes)
    return Source((path,), ladder_kbps, segment_s, segment_s * len(sizes), sizes, notes=tuple(notes))


def _table(path: Path) -> tuple[Table, dict[str, float]]:
    """The table, and the rate of each of its size columns."""
    sheet = open_sheet(path, NO_OPTIONS)
    header = sheet.find_header({"rung": RUNG.pattern})
    if header is None or not (rates_kbps := _rates_kbps(header, path)):
        raise TwinError(f"{path}: has no bytes_<kbps> column. Head each rung's sizes so: bytes_300, bytes_750.")
    spellings = {name: name for name in rates_kbps} | {"index": INDEX, "row": PANDAS_INDEX}
    header, positions = locate(sheet, spellings, ())
    if column_key(header.cells[0]) not in rates_kbps:  # the `init` label must be seen whatever its column is called
        positions |= {"label": 0} | ({} if header.cells[0] else {"row": 0})
    (table,) = located_tables(sheet, header, positions, ())
    return table, rates_kbps


def _rates_kbps(header: Header, path: Path) -> dict[str, float]:
    rates_kbps = {}
    for cell in header.cells:
        if found := RUNG.fullmatch(key := column_key(cell)):
            rates_kbps[key] = float(found[1])
        elif re.match(r"bytes_?\d", key):
            raise TwinError(
                f"{path}, line {header.line}: the rate in {cell[:40]!r} is unclear. "
                "Write it in whole kbit/s, as in bytes_1500."
            )
    return rates_kbps


def _sizes(table: Table, name: str) -> Floats:
    sizes = table.numbers(name)
    table.refuse(name, ~np.vectorize(SIZE.allows)(sizes), f"is not {SIZE.description}. Correct it.")
    return sizes


def _segment_rows(table: Table) -> Ints:
    """The rows in playing order, without the one labelled `init`."""
    name = "index" if "index" in table else "label"
    if name not in table:
        return _by_row_number(table, np.arange(len(table.lines)))
    labels = table.cells(name).str.to_lowercase()
    is_init = labels.str.starts_with("init").to_numpy()
    table.refuse(name, is_init & (is_init.cumsum() > 1), "comes twice. Keep one such row.")
    table.refuse(name, is_init & is_init.all(), "is the only row. Add a row for each segment.")
    rows = np.flatnonzero(~is_init)
    if name == "index" and labels.str.contains(r"^[\d.,]+$").any():
        numbered = table.only(~is_init, name)
        numbers = numbered.numbers(name)
        order = np.argsort(numbers, kind="stable")
        out_of_step = np.isin(np.arange(len(rows)), order[1:][np.diff(numbers[order]) != 1])
        numbered.refuse(name, out_of_step, "is repeated or follows a gap. Give each segment one row.")
        return rows[order]
    table.refuse(name, labels.is_in(["total", "sum", "mean"]), "is no segment. Delete the row.")
    return _by_row_number(table, rows)


def _by_row_number(table: Table, rows: Ints) -> Ints:
    """Sort by the row numbers that pandas and R write, unless any is missing or repeated, as in joined tables."""
    if "row" not in table:
        return rows
    numbers = table.cells("row").gather(rows).cast(int, strict=False)
    return rows if numbers.has_nulls() or numbers.is_duplicated().any() else rows[numbers.arg_sort().to_numpy()]
