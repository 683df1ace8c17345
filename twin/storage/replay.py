"""Replays one log against many runs: each a policy at a capacity, with a cache for every site.

Two hooks may act along the way, a `Forecast` and a `Placement`. Both are shown the log in consecutive stretches, once,
however many runs share them, and both name in `due_s` the log's time at which they next want to act (`math.inf` for
never). Just before the first request at or after that time, the forecast is refreshed, then the placements plan and
push. Acting must move `due_s` past `now_s`, the time of that request. Hooks are called from one thread.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.cdn.replay import Copies, Requests, Sites
from twin.inputs.requests import RequestLog
from twin.inputs.requests.spool import Column, spans
from twin.storage.bounds import future_scores

LEAST_FOR_THREADS = 4096  # requests; handing fewer to a thread costs more than serving them


class Forecast(Protocol):
    due_s: float

    def score(self, requests: Requests) -> Floats:
        """Take in the next stretch. Returns each object's forecast hits, knowing nothing after its request."""

    def refresh(self, now_s: float) -> None:
        """Learn from what has been seen, and set `due_s`."""

    def scores_now(self, site: Ints, key: Ints) -> Floats:
        """The scores of what the caches hold, just after `refresh`. A pushed pair may never have been seen."""


class Placement(Protocol):
    due_s: float

    def observe(self, requests: Requests) -> None:
        """Take in the next stretch, after the forecast has."""

    def plan(self, now_s: float) -> None:
        """Do the work that all runs share, and set `due_s`."""

    def copies(self, sites: Sites) -> Copies:
        """What to push in one run, just after `plan`. See `sites.stored()` and `sites.caches.stores`."""


@dataclass(frozen=True)
class Run:
    sites: Sites
    foresight: str = ""  # its policy's
    placement: Placement | None = None


def replay(
    log: RequestLog,
    runs: Sequence[Run],
    scored_from: int = 0,
    forecast: Forecast | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Fills each run's tallies, from the request numbered `scored_from`. Pushes count from then too."""
    future = future_scores(log) if any(run.foresight == "future" for run in runs) else None
    hooked = [run for run in runs if run.placement or run.foresight == "forecast"]
    with ThreadPoolExecutor(jobs) as pool:
        # The others go apart, in long stretches that no hook interrupts.
        done = 0
        for group, its_forecast in (([run for run in runs if run not in hooked], None), (hooked, forecast)):
            if not group:
                continue
            for served in _replay_together(log, group, scored_from, its_forecast, future, pool if jobs > 1 else None):
                done += served * len(group)
                if progress:
                    progress(done, log.requests * len(runs))
    for run in runs if scored_from else ():  # without a warm-up, a cold start is what was asked for
        run.sites.count_cold_requests()


def _replay_together(
    log: RequestLog,
    runs: Sequence[Run],
    scored_from: int,
    forecast: Forecast | None,
    future: Column | None,
    pool: Executor | None,
) -> Iterator[int]:
    """Yields the length of each stretch that it has served."""
    placements = list({id(run.placement): run.placement for run in runs if run.placement}.values())
    for start, requests in _stretches(log, scored_from):
        if start == scored_from:
            for run in runs:
                run.sites.start_scoring()
        while count := len(requests.key):
            now_s = float(requests.time_s[0])
            if forecast and forecast.due_s <= now_s:
                forecast.refresh(now_s)
                _rescore([run.sites for run in runs if run.foresight == "forecast"], forecast)
            for placement in placements:
                if placement.due_s <= now_s:
                    placement.plan(now_s)
                    for sites in (run.sites for run in runs if run.placement is placement):
                        sites.push(placement.copies(sites))
            due_s = min((hook.due_s for hook in (forecast, *placements) if hook), default=np.inf)
            assert due_s > now_s, "a hook that acts must move its due_s on"
            stop = int(requests.time_s.searchsorted(due_s))
            stretch, requests = requests.part(0, stop), requests.part(stop, count)
            scores = {"": np.zeros(stop)}
            if forecast:
                scores["forecast"] = np.require(forecast.score(stretch), float, ["C", "W"])
            if future:
                scores["future"] = future.read(start, start + stop)
            for placement in placements:
                placement.observe(stretch)
            _serve(runs, stretch, scores, pool)
            start += stop
            yield stop


def _stretches(log: RequestLog, scored_from: int) -> Iterator[tuple[int, Requests]]:
    for start, stop in spans(log.requests):
        if start < scored_from < stop:
            yield start, log.read(start, scored_from)
            start = scored_from
        yield start, log.read(start, stop)


def _serve(runs: Sequence[Run], requests: Requests, scores: dict[str, Floats], pool: Executor | None) -> None:
    each = pool.map if pool and len(runs) > 1 and len(requests.key) >= LEAST_FOR_THREADS else map
    list(each(lambda run: run.sites.serve(requests, scores[run.foresight]), runs))


def _rescore(runs: Sequence[Sites], forecast: Forecast) -> None:
    for sites in runs:
        held = sites.stored()
        sites.rescore(forecast.scores_now(held.site, held.key))
