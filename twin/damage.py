"""Saved folders that were cut short or edited."""

import re

import polars as pl

# What reading one can raise. Each loader turns these into one message.
DAMAGE = (OSError, ValueError, LookupError, TypeError, RecursionError, pl.exceptions.PolarsError)
TREES_END = re.compile(rb"version\[.{0,40}\}\Z", re.DOTALL)


def whole_trees(content: bytes) -> bytearray:
    """A `.ubj` file for XGBoost, which reads past the end of a cut one and takes the process down."""
    if not TREES_END.search(content[-64:]):
        raise ValueError("a file of trees is cut short")
    return bytearray(content)
