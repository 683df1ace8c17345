"""Lists of tags, as they stand in one cell."""

import polars as pl


def hashtags_parted(cells: pl.Series) -> pl.Series:
    """`#a #b` is `a|b`. A cell that begins otherwise, such as `c#` or `part #2`, is left alone."""
    if not (is_hashed := cells.str.starts_with("#")).any():
        return cells
    parted = cells.str.strip_prefix("#").str.replace_all(r"[\s|,;]*#", "|")
    return parted.zip_with(is_hashed, cells)
