"""The text under a header, parsed by polars. Every line is a row, a count or an error."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from simulator.arrays import Ints
from simulator.errors import TwinError
from twin.inputs.dialect import SPACES
from twin.inputs.sheets import QUOTED, Header, Sheet
from twin.inputs.table import Piece

PADDING = " \t\u00a0"
LEAST_TO_TYPE = 2**16  # characters; on fewer, a second try at reading them costs more than it may save


def text_pieces(sheet: Sheet, header: Header, wanted: Sequence[int], left_out: Counter[str]) -> Iterator[Piece]:
    """The wanted columns in pieces, and the first column too, since it may label a row of totals."""
    width, first_line = len(header.cells), header.line + 1
    for row in sheet.rows_under(header)[:1]:  # rows, or the header alone, may all end in a separator
        width = width if any([*row[width:], *header.cells[len(row) :]]) else len(row)
    titles = [title for line in sheet.head[: header.line - header.is_written] if (title := line.strip(" \t,;"))]
    if titles and not sheet.w3c_header:
        left_out[f"lines above the table left out, such as {titles[-1][:30]!r}"] = len(titles)
    for index, block in enumerate(sheet.blocks()):
        text = block.text if index else "".join(block.text.split("\n", header.line)[header.line :])
        if text := _tidied(sheet, text.rstrip("\n") if block.share == 1 else text[:-1], header.separator, first_line):
            body = _Body(sheet, text, header.separator, width, first_line)
            frame = body.typed() if len(text) >= LEAST_TO_TYPE and width <= 2 * len(wanted) else None
            frame, lines, count = body.cells(wanted, left_out) if frame is None else (frame, None, len(frame))
            lines = np.arange(count) if lines is None else lines
            yield Piece({int(column.name): column for column in frame}, first_line + lines, block.share)
            first_line += count


def _tidied(sheet: Sheet, text: str, separator: str, first_line: int) -> str:
    """The same lines, without a W3C log's directives, runs of separating spaces, or spaces around quotes."""
    if sheet.w3c_header and "#" in text:
        for found in re.finditer("#Fields:(.*)", text):  # wherever the server restarted, or files were joined
            if found[1].split() != sheet.w3c_header.cells:
                line = first_line + text.count("\n", 0, found.start())
                raise TwinError(f"{sheet.path}, line {line}: the fields change here. Split the file at this line.")
        text = re.sub("(?m)^#.*", "#", text)
    if separator == SPACES:
        text = text if '"' in text else text.replace("\t", " ")
        if "\t" in text or pl.Series([text]).str.contains("(?m)  |^ | $")[0]:
            text = re.sub(rf"(?m)({QUOTED})|^ | $", r"\1", re.sub(rf"({QUOTED})|[ \t]+", lambda at: at[1] or " ", text))
    elif '"' in text and " " in text and pl.Series([text]).str.contains_any([f'{separator} "', f'" {separator}'])[0]:
        text = re.sub(rf" *({QUOTED}) *", r"\1", text)
    return text


@dataclass(frozen=True)
class _Body:
    """Some whole lines of a table."""

    sheet: Sheet
    text: str
    separator: str
    width: int
    first_line: int

    @cached_property
    def content(self) -> bytes:
        """The text as bytes, under a header that numbers the columns from 0."""
        return f"{self.separator.join(map(str, range(self.width)))}\n{self.text}\n".encode()

    @property
    def is_padded(self) -> bool:
        return any(space in self.text for space in PADDING if space != self.separator)

    def cells(self, wanted: Sequence[int], left_out: Counter[str]) -> tuple[pl.DataFrame, Ints | None, int]:
        """The rows; their lines from 0, unless every line is a row; and the count of lines."""
        text, separator = self.text, self.separator
        is_quoted = '"' in text and (text[0] == '"' or f'{separator}"' in text or '\n"' in text)
        # Polars would fill a short row, so the separators are counted beside it.
        marks = self.content.translate(None, bytes(range(256)).translate(None, f'{separator}\n"'.encode()))
        marks, even = marks.replace(b'""' if is_quoted else b'"', b""), (separator * (self.width - 1) + "\n").encode()
        rows = None if marks == even * (count := marks.count(b"\n")) else self._rows(is_quoted)
        cells = pl.col(map(str, sorted({0, *wanted})))
        if is_quoted or self.is_padded:
            cells = cells.str.strip_chars(PADDING)
        options = {"infer_schema": False, "empty_string_is_null": False, "truncate_ragged_lines": True}
        scan = pl.scan_csv(self.content, separator=separator, quote_char='"' if is_quoted else None, **options)  # type: ignore[arg-type]
        try:
            frame = scan.select(cells).collect(engine="in-memory")
        except pl.exceptions.PolarsError:
            self._rows(is_quoted)  # which names the line
            raise
        if (is_blank := frame.to_series() == "").any() or rows:
            ends, lines, widths = rows or self._rows(is_quoted)
            kept = widths == self.width
            for row in np.flatnonzero(is_blank.to_numpy() | ~kept):
                line = self.content[ends[row] + 1 : ends[row + 1]].decode().lstrip(PADDING)
                if not line.strip(f'{PADDING}{separator}"') or (line.startswith("#") and not kept[row]):
                    kept[row] = False
                    left_out["comment lines left out" if line.startswith("#") else "empty rows left out"] += 1
                elif not kept[row]:
                    raise TwinError(
                        f"{self.sheet.path}, line {self.first_line + lines[row]}: {widths[row]} cells, where the table "
                        f"has {self.width}. Name every column, fill every row, and quote a cell that holds a separator."
                    )
            return frame.filter(kept), lines[kept], count - 1
        return frame, None, count - 1

    def _rows(self, is_quoted: bool) -> tuple[Ints, Ints, Ints]:
        """The byte at which the header and each row ends; and each row's line from 0, and count of cells."""
        codes = np.frombuffer(self.content, np.uint8)
        breaks, separators, quotes = (np.flatnonzero(codes == ord(mark)) for mark in f'\n{self.separator}"')
        quotes = quotes if is_quoted else quotes[:0]
        stray = ~np.isin(codes[quotes + np.resize([-1, 1], len(quotes))], list(f'{self.separator}\n"'.encode()))
        if stray.any() or len(quotes) % 2:
            line = self.first_line - 1 + breaks.searchsorted(quotes[stray.argmax() // 2 * 2 if stray.any() else -1])
            raise TwinError(f"{self.sheet.path}, line {line}: a quote is out of place. Quote only whole cells.")
        ends, separators = (each[quotes.searchsorted(each) % 2 == 0] for each in (breaks, separators))
        return ends, breaks.searchsorted(ends[:-1]), np.diff(separators.searchsorted(ends)) + 1

    def typed(self) -> pl.DataFrame | None:
        """The rows with their integers parsed, which is faster than text; None unless they print as exactly this text.

        So there is no empty cell, blank line, quote, sign or leading zero, and 007 is never taken for 7.
        """
        first = self.text[: max(self.text.find("\n"), 0)].split(self.separator)
        if (
            len(first) != self.width
            or not all(first)
            or 2 * sum(map(str.isdecimal, first)) < self.width
            or '"' in self.text
        ):
            return None
        schema = {str(index): pl.Int64 if cell.isdecimal() else pl.String for index, cell in enumerate(first)}
        try:
            scan = pl.scan_csv(self.content, separator=self.separator, schema=schema, quote_char=None)
            frame = scan.collect(engine="in-memory").rechunk()
        except pl.exceptions.PolarsError:
            return None
        # No cell is shorter than it prints, so the lengths agree only if every cell is just as it prints.
        size = len(self.content) - self.content.index(b"\n") - 1
        if any(column.has_nulls() for column in frame) or sum(map(_printed_bytes, frame)) != size:
            return None
        return frame.with_columns(pl.col(pl.String).str.strip_chars(PADDING)) if self.is_padded else frame


def _printed_bytes(column: pl.Series) -> int:
    """The length of integers as text: without signs, and with a separator after each cell."""
    if column.dtype == pl.String:
        return int(column.str.len_bytes().sum()) + len(column)
    values = column.to_numpy()
    fewest, most = (len(str(max(extreme, 0))) for extreme in (values.min(), values.max()))
    return (fewest + 1) * len(values) + sum(int(np.count_nonzero(values >= 10**each)) for each in range(fewest, most))
