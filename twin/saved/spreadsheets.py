"""Every CSV file that we write goes through here."""

import polars as pl

# A spreadsheet that splits on semicolons or tabs starts a cell after each, and at a line break, despite any quotes.
CELL_START = r"(^|[;\t\r\n])"
FORMULA = r"""((?:[^\S\t\r\n]|")*[=+\-@]|')"""  # or an apostrophe, so that ours can be told from the name's own


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    texts = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    guarded = texts.cast(pl.String).str.replace_all(CELL_START + FORMULA, "${1}'${2}")
    return frame.with_columns(guarded.str.replace(r"^[\t\r\n]", "'${0}"))
