"""Cells parted by spaces. A run of them is padding, or else stands for empty cells."""

from pathlib import Path

import polars as pl

from simulator.errors import TwinError


def single_spaced(path: Path, body: str, width: int, first_line: int) -> str:
    """With one space after each cell but the last, empty or not."""
    lines = pl.Series(body.split("\n"))
    trimmed = lines.str.strip_chars()
    closed = trimmed.str.replace_all(r"[ \t]+", " ")
    if "  " in body or "\n " in body or body.startswith(" "):
        short = (_cell_counts(closed, body) < width) & (trimmed != "")
        if short.any() and "\t" not in body and (_cell_counts(lines, body) <= width).all():
            return body
        if (unclear := short & (closed != lines.str.strip_chars_end())).any():
            raise TwinError(
                f"{path}, line {first_line + unclear.arg_true()[0]}: fewer than {width} cells, and the spaces do not "
                "show which is empty. Write NA there, or save the file with commas."
            )
    return str(closed.str.join("\n").item())


def _cell_counts(lines: pl.Series, body: str) -> pl.Series:
    unquoted = lines.str.replace_all(r'"[^"]*"', "x") if '"' in body else lines
    return unquoted.str.count_matches(" ", literal=True) + 1
