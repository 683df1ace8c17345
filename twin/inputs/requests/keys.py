"""What makes two requests be for the same object."""

import numpy as np
import polars as pl

from simulator.arrays import Ints

ADDRESS = r"(?:[0-9]+(?:\.[0-9]+){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)"
DOMAIN = r"(?:[0-9A-Za-z_-]+\.)+[A-Za-z]{2,}"


def without_cmcd(urls: pl.Series) -> pl.Series:
    """A player's CMCD report differs at every request, and caches are set to ignore it."""
    if not urls.str.contains("CMCD=", literal=True).any():
        return urls
    return urls.str.replace(r"([?&])CMCD=[^&]*&|[?&]CMCD=[^&]*$", "${1}")


def hashed(names: pl.Series) -> Ints:
    return names.hash().to_numpy(writable=True).view(np.int64)
