"""The text under a header, as tables. Every line is a row, a count or an error."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Ints
from simulator.errors import TwinError
from twin.inputs.lines import whole_rows
from twin.inputs.notes import counted
from twin.inputs.sheets import NUMBER, SPACES, W3C_FIELDS, Layout, Sheet, split_line
from twin.inputs.table import NoRowsError, Table
from twin.inputs.text import Block
from twin.inputs.totals import end_labels

if TYPE_CHECKING:
    import polars as pl

LEAST_TO_TYPE = 2**16  # characters; on fewer, a second try at reading them costs more than it may save


def text_tables(
    sheet: Sheet,
    blocks: Iterable[Block],
    layout: Layout,
    positions: Mapping[str, int],
    headers: Mapping[str, str],
    above: list[str],
) -> Iterator[Table]:
    """A table for each block that has rows."""
    titles = [title for line in above if (title := line.strip(" \t,;"))]
    first_line, comments, blanks = layout.start + 1, 0, 0
    has_commas = False
    learned: dict[str, Any] = {}
    table = None
    for index, block in enumerate(whole_rows(sheet.path, blocks)):
        body = block.text if index else "".join(block.text.split("\n", layout.start)[layout.start :])
        body = _blank_field_lists(sheet, body, first_line)
        body, commented = _blank_comments(sheet, body, layout, first_line)
        cells, typed = _typed_rows(sheet.path, body, layout, positions)
        if typed:
            line_count = len(next(iter(typed.values())))
            lines, blank = np.arange(first_line, first_line + line_count), 0
        else:
            line_count = body.count("\n") + 1
            cells, lines, blank = _filled_rows(sheet.path, body, layout, positions, first_line, line_count)
        labels = end_labels(body, first_line, line_count)
        first_line, comments, blanks = first_line + line_count, comments + commented, blanks + blank
        if not len(lines):
            continue
        if table is not None:
            yield table
        has_commas = has_commas or (
            ('"' if layout.separator == "," else ",") in body
            and any(column.str.contains(",", literal=True).any() for column in cells.values())
        )
        table = Table(sheet.path, cells, headers, lines, typed, layout.separator, has_commas, block.share, learned)
        table = replace(table, samples=partial(sheet.samples, layout), labels=labels)
        table.refuse_rounded_ids()
    if table is None:
        raise NoRowsError(f"{sheet.path}, line {layout.start}: no rows under the header. Add at least one.")
    notes = (
        *block.notes,
        *counted(f"lines above the table left out, such as {''.join(titles[-1:])[:30]!r}", len(titles)),
        *counted("comment lines left out", comments),
        *counted("empty rows left out", blanks - comments),
    )
    yield replace(table, notes=notes)


def _typed_rows(
    path: Path, body: str, layout: Layout, positions: Mapping[str, int]
) -> tuple[Mapping[str, pl.Series], dict[str, pl.Series]]:
    """The wanted cells, and those of their columns that are plain integers, if the text allows that shorter way."""
    from twin.inputs.cells import Texts
    from twin.inputs.integers import typed_columns

    repays = len(body) >= LEAST_TO_TYPE and layout.width <= 2 * len(positions)  # it parses every column
    if not repays or layout.separator == SPACES or (frame := typed_columns(body, layout)) is None:
        return {}, {}
    columns = {ours: frame[str(index)] for ours, index in positions.items()}
    typed = {ours: column for ours, column in columns.items() if column.dtype.is_integer()}
    return Texts(path, columns, ready=columns.keys() - typed.keys()), typed


def _filled_rows(
    path: Path, body: str, layout: Layout, positions: Mapping[str, int], first_line: int, line_count: int
) -> tuple[dict[str, pl.Series], Ints, int]:
    """The wanted cells of the rows that are not blank, their lines, and the count of blank ones."""
    if layout.separator == SPACES:
        from twin.inputs.spaces import single_spaced

        body = single_spaced(path, body, layout.width, first_line)
    # Other columns matter only where a row looks blank or spans lines.
    for wanted in (positions.values(), range(layout.width)):
        cells = _split(path, body, layout, wanted, first_line)
        filled = np.array([(column != "").to_numpy() for column in cells])
        kept = np.logical_or.reduce(filled)
        if len(cells) == line_count and kept.all():
            break
    lines = np.arange(len(cells)) + first_line
    if len(lines) < line_count:  # some quoted cell spans lines
        breaks = sum(column.str.count_matches("\n").to_numpy().astype(np.int64) for column in cells)
        lines += np.cumsum(breaks) - breaks
    if filled[-1].any():
        raise TwinError(
            f"{path}, line {lines[filled[-1].argmax()]}: more than {layout.width} cells. "
            "Delete the extra ones, give every column a name, or quote a value that holds the separator."
        )
    if not kept.all():
        cells, lines = cells.filter(kept), lines[kept]
    return {ours: cells[str(index)] for ours, index in positions.items()}, lines, len(kept) - len(lines)


def _blank_field_lists(sheet: Sheet, body: str, first_line: int) -> str:
    """A W3C log names its fields again wherever the server restarted or files were joined."""
    if "#" not in body:  # far quicker to find than a word
        return body
    for found in W3C_FIELDS.finditer(body):
        if sheet.w3c_names and found[1].split() != sheet.w3c_names:
            line = first_line + body.count("\n", 0, found.start())
            raise TwinError(f"{sheet.path}, line {line}: the fields change here. Split the file at this line.")
    return W3C_FIELDS.sub("#", body)


def _blank_comments(sheet: Sheet, body: str, layout: Layout, first_line: int) -> tuple[str, int]:
    """`#tag,3` is a row, so a comment has a space after its `#` or no separator."""
    if "#" not in body:
        return body, 0
    separator = layout.separator
    rest = ".*" if separator == SPACES else rf"([ #].*|[^{separator}\n]*{re.escape(separator)}*)"
    comment = re.compile(rf"(?m)^ *#{rest}$")
    rowlike = next((found for found in comment.finditer(body) if _fills_a_row(found[0], layout)), None)
    if rowlike and not all(map(NUMBER.match, sheet.samples(layout)[0])):  # no number or date begins with `#`
        line = first_line + body.count("\n", 0, rowlike.start())
        raise TwinError(
            f"{sheet.path}, line {line}: {rowlike[0][:40]!r} may be a comment or a row. "
            "Put quotes around the first cell of such rows, and delete such comments."
        )
    return comment.subn(" ", body)


def _fills_a_row(line: str, layout: Layout) -> bool:
    cells = split_line(line, layout.separator)
    return layout.separator != SPACES and len(cells) == layout.width and any(map(NUMBER.match, cells))


def _split(path: Path, body: str, layout: Layout, positions: Iterable[int], first_line: int) -> pl.DataFrame:
    from polars.exceptions import PolarsError

    from twin.inputs.cells import split_cells

    try:
        return split_cells(body, layout, positions)
    except PolarsError:
        index = next((index for index, line in enumerate(body.split("\n")) if line.count('"') % 2), None)
        raise TwinError(
            f"{path}, line {first_line}: the rows do not part into cells as the header does, here or below. "
            "Give every column a name, row names too, and put quotes only around whole cells."
            if index is None
            else f"{path}, line {first_line + index}: a quote is out of place, here or below. "
            "Close it, or double it inside a quoted cell."
        ) from None
