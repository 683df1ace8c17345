"""A shorter way through text with plain integers in it: polars parses them, and they never become cells of text."""

import numpy as np
import polars as pl

from twin.inputs.cells import PADDING, with_header
from twin.inputs.sheets import Layout


def typed_columns(body: str, layout: Layout) -> pl.DataFrame | None:
    """A row for every line, with some columns as integers. None unless they would print as exactly this text.

    So there is no empty cell, blank line, quote, sign or leading zero, and 007 is never taken for 7.
    """
    first = body[: max(body.find("\n"), 0)].split(layout.separator)
    if len(first) != layout.width or not all(first) or not any(map(str.isdecimal, first)) or '"' in body:
        return None
    schema = {str(index): pl.Int64 if cell.isdecimal() else pl.String for index, cell in enumerate(first)}
    content = with_header(body, layout.separator, layout.width)
    try:
        frame = pl.read_csv(content, separator=layout.separator, schema=schema, quote_char=None).rechunk()
    except pl.exceptions.PolarsError:
        return None
    if any(column.has_nulls() for column in frame):
        return None
    # No cell is shorter than it prints, so the lengths agree only if every cell is just as it prints.
    if sum(_printed_bytes(column) + len(column) for column in frame) != len(content) - content.index(b"\n") - 1:
        return None
    return frame.with_columns(pl.col(pl.String).str.strip_chars(PADDING))


def _printed_bytes(column: pl.Series) -> int:
    """Without signs."""
    if column.dtype == pl.String:
        return int(column.str.len_bytes().sum())
    values = column.to_numpy()
    fewest, most = (len(str(max(extreme, 0))) for extreme in (values.min(), values.max()))
    return fewest * len(values) + sum(int(np.count_nonzero(values >= 10**digits)) for digits in range(fewest, most))
