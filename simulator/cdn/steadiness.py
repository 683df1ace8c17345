"""Whether a warm-up was long enough. A turnover is as many requests as a cache took to fill."""

import numpy as np

from simulator.arrays import Floats, Records

NEARLY_ALL = 0.99


def steadiness(warmed: Records, final_bytes: Floats, turnovers: float | Floats) -> Floats:
    """The share of these turnovers that each store had had by the end of warm-up, at most 1.

    A cache that had stopped growing is steady however empty it is. `final_bytes` is what each held at the end.
    """
    has_evicted = warmed["evictions"] > 0
    fill = warmed["used_bytes"] / np.maximum(warmed["capacity_bytes"], 1)
    had = np.where(has_evicted, warmed["requests"] / np.maximum(warmed["requests_to_fill"], 1), fill)
    is_still = ~has_evicted & (warmed["used_bytes"] >= NEARLY_ALL * final_bytes)
    return np.where(is_still, 1.0, np.minimum(had / turnovers, 1.0))


def overall(shares: Floats, requests: Floats) -> float:
    """The steadiness of a tier of caches. Each counts by its requests, since a tiny site may never fill."""
    share = float(np.average(shares, weights=requests)) if requests.any() else 1.0
    return 1.0 if share >= NEARLY_ALL else share
