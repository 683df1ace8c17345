"""Every CSV file that we write goes through here."""

import polars as pl


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    texts = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    return frame.with_columns(texts.cast(pl.String).str.replace(r"^(\s*[=+\-@]|['\t\r])", "'$1"))
