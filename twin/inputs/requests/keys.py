"""What makes two requests be for the same object."""

import numpy as np
import polars as pl

from simulator.arrays import Ints


def without_cmcd(urls: pl.Series) -> pl.Series:
    """A player's CMCD report differs at every request, and caches are set to ignore it."""
    if not urls.str.contains("CMCD=", literal=True).any():
        return urls
    return urls.str.replace(r"([?&])CMCD=[^&]*&|[?&]CMCD=[^&]*$", "${1}")


def hashed(names: pl.Series) -> Ints:
    return names.hash().to_numpy(writable=True).view(np.int64)
