"""What only the future can tell: each request's next use, for Belady's rule, and the fewest bytes that must miss."""

import numpy as np

from simulator.arrays import Floats, Ints, Records, record_type
from simulator.cdn.replay import Requests
from simulator.jit import AHEAD, either, entry, prefetch, unsigned
from twin.inputs.requests import RequestLog
from twin.inputs.requests.spool import Column, spans

PAIR = record_type(last=np.int64, least_bytes=np.float64)  # `last` is 0 until it is requested
SITE = record_type(requests=np.int64, warm_up=np.int64, bytes=np.float64)
BIN = record_type(bytes=np.float64, space=np.float64)
# A price's bin is the leading bits of its float: 64 bins for each doubling, from 2**-24 to 2**40.
BIN_SHIFT, LOWEST_PRICE, BINS = 46, 2.0**-24, 4096
LOWEST_BIN = int(np.float64(LOWEST_PRICE).view(np.int64)) >> BIN_SHIFT


def future_scores(log: RequestLog) -> Column:
    """For each request, minus the number of its site's next request for that object."""
    scores, upcoming = Column(float), np.full(len(log.pair_key), -float(log.requests))
    for start, stop in reversed(spans(log.requests)):
        score = np.empty(stop - start)
        _look_back(log.read(start, stop).pair, start, upcoming, score)
        scores.write(start, score)
    return scores


@entry()
def _look_back(pairs: Ints, start: int, upcoming: Floats, score: Floats) -> None:
    for at in range(len(pairs) - 1, -1, -1):
        prefetch(upcoming, pairs[max(at - 2 * AHEAD, 0)])
        score[at], upcoming[pairs[at]] = upcoming[pairs[at]], -(start + at)


def least_miss_bytes(log: RequestLog, capacities_bytes: Floats, scored_from: int) -> Floats:
    """For each row of sites' capacities, the bytes that any cache filled on demand must miss, whatever the sizes.

    This is PFOO-L (Berger, Beckmann and Harchol-Balter, 2018). A hit needs its object held since its last request,
    which takes space: bytes times requests. A cache has its capacity times the scored requests to spend. Buying the
    cheapest hits with it, as if space could be saved up for busy times, can only overstate the hits.
    """
    pairs, sites = np.zeros(len(log.pair_key), PAIR), np.zeros(len(log.sites), SITE)
    ascending = np.ascontiguousarray(np.sort(capacities_bytes, axis=0).T)
    bins = np.zeros((len(log.sites), len(capacities_bytes), BINS), BIN)
    for start, stop in spans(log.requests):
        _price_hits(log.read(start, stop), scored_from - start, ascending, pairs, sites, bins)
    least = np.empty_like(capacities_bytes)
    for (row, site), capacity in np.ndenumerate(capacities_bytes):
        fitting = bins[site, : ascending[site].searchsorted(capacity, "right")]
        budget = capacity * (sites["requests"][site] - sites["warm_up"][site])
        hit_bytes = _most_hit_bytes(fitting["bytes"].sum(axis=0), fitting["space"].sum(axis=0), budget)
        least[row, site] = np.floor(max(sites["bytes"][site] - hit_bytes, 0))
    return least


def _most_hit_bytes(gains: Floats, spaces: Floats, budget: float) -> float:
    bought = int(spaces.cumsum().searchsorted(budget, "right"))
    if bought == BINS:
        return float(gains.sum())
    # The bin that is partly bought goes at its lowest price, so that binning cannot break the bound.
    price = np.int64(LOWEST_BIN + bought << BIN_SHIFT).view(np.float64)
    partly = min(gains[bought], (budget - spaces[:bought].sum()) / price) if bought else gains[0]
    return float(gains[:bought].sum() + partly)


@entry()
def _price_hits(
    requests: Requests, scored_from: int, capacities_bytes: Floats, pairs: Records, sites: Records, bins: Records
) -> None:
    """Files each possible hit under its site, the smallest capacity that its object fits, and its price."""
    for at in range(len(requests.pair)):
        prefetch(pairs, requests.pair[min(at + 2 * AHEAD, len(requests.pair) - 1)])
        row, size = unsigned(requests.site[at]), requests.bytes[at]
        pair, site = pairs[unsigned(requests.pair[at])], sites[row]
        site.requests += 1
        if at < scored_from:
            site.warm_up = site.requests
        else:
            site.bytes += size
            fits = 0
            while fits < capacities_bytes.shape[1] and capacities_bytes[row, fits] < pair.least_bytes:
                fits += 1
            if fits < capacities_bytes.shape[1]:
                space = pair.least_bytes * (site.requests - max(pair.last, site.warm_up + 1))
                price = np.float64(max(space / size, LOWEST_PRICE))
                found = bins[row, fits, unsigned(min((int(price.view(np.int64)) >> BIN_SHIFT) - LOWEST_BIN, BINS - 1))]
                found.bytes += size * (pair.last > 0)  # a first request cannot hit
                found.space += space
        # An object keeps the size that it was stored with, which may be any that it has had.
        pair.least_bytes = either(pair.last > 0, min(pair.least_bytes, size), size)
        pair.last = site.requests
