"""Replays one log against many runs: each a policy at a capacity, with a cache for every site.

The forecast and the placements see the log once, however many runs share them, and are called from one thread.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from simulator.arrays import Floats
from simulator.cdn.replay import Copies, Requests, Sites, end_promises, rescore
from simulator.cdn.store import purge
from simulator.service import pace_bps
from twin.caching.bounds import future_scores
from twin.caching.forecast import Forecast, Guard
from twin.caching.placement import Placement
from twin.caching.schedule import Acted, Hook, schedule
from twin.inputs.requests import RequestLog
from twin.inputs.requests.spool import Column

LEAST_FOR_THREADS = 4096  # requests; handing fewer to a thread costs more than serving them
PUSH_S = 300.0  # between batches of copies


class Purges:
    """A hook for the times at which every cached object expires."""

    def __init__(self, times_s: Sequence[float]) -> None:
        self.times_s = times_s
        self.act(-math.inf)

    def observe(self, requests: Requests) -> None:
        pass

    def act(self, now_s: float) -> None:
        self.due_s = min((time_s for time_s in self.times_s if time_s > now_s), default=math.inf)


@dataclass
class Run:
    sites: Sites
    foresight: str = ""  # its policy's
    placement: Placement | None = None
    guard: Guard | None = None  # of a policy that follows the forecast
    unsent: dict[int, tuple[Copies, float]] = field(default_factory=dict)  # by site, with the bytes of a batch
    push_s: float = 0.0  # when the next batch is due

    @property
    def trusts(self) -> bool:
        return bool(self.guard and self.guard.trusts)

    def follow(self, acted: Acted) -> None:
        if isinstance(acted.hook, Purges):
            self.push_until(acted.time_s)
            purge(self.sites.caches)
        elif self.placement and acted.hook is self.placement:
            self.push_until(acted.time_s)
            end_promises(self.sites.caches)
            self.push_s, hours = acted.time_s, self.placement.hours
            self.unsent = {
                site: (copies, PUSH_S * pace_bps(copies.bytes, hours) / 8)
                for site, copies in enumerate(self.placement.copies(self.sites.caches.stores))
                if len(copies.key)
            }
        elif self.guard and acted.hook is self.guard.forecast:
            self.push_until(acted.time_s)
            trusted = self.trusts
            self.guard.judge()
            if trusted or self.trusts:
                rescore(self.sites.caches, self.guard.forecast.scores_after_refresh if self.trusts else None)

    def serve(self, requests: Requests, score: Floats) -> None:
        if self.guard:
            self.guard.observe(requests, score)
            score = score * self.trusts
        while self.unsent and (count := int(requests.time_s.searchsorted(self.push_s))) < len(score):
            self.sites.serve(requests.part(0, count), score[:count])
            requests, score = requests.part(count, len(score)), score[count:]
            self.push_until(requests.time_s[0])
        self.sites.serve(requests, score)

    def push_until(self, time_s: float) -> None:
        while self.unsent and self.push_s <= time_s:
            for site, (copies, batch_bytes) in list(self.unsent.items()):
                done = self.sites.push(site, copies if self.trusts else copies.unscored(), batch_bytes, self.push_s)
                self.unsent[site] = copies.after(done), batch_bytes
                if done == len(copies.key):
                    del self.unsent[site]
            self.push_s += PUSH_S


def replay(
    log: RequestLog,
    runs: Sequence[Run],
    scored_from: int = 0,
    forecast: Forecast | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], None] | None = None,
    purges_s: Sequence[float] = (),
) -> None:
    """Fills each run's tallies, from the request numbered `scored_from`. Pushes count from then too."""
    future = future_scores(log) if any(run.foresight == "future" for run in runs) else None
    hooked = [run for run in runs if run.placement or run.guard]
    plain = [run for run in runs if not (run.placement or run.guard)]  # these go in long stretches, uninterrupted
    with ThreadPoolExecutor(jobs) as pool:
        done = 0
        for group, its_forecast in ((plain, None), (hooked, forecast)):
            if not group:
                continue
            for served in _replay_together(
                log, group, scored_from, its_forecast, future, Purges(purges_s), pool if jobs > 1 else None
            ):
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
    purges: Purges,
    pool: Executor | None,
) -> Iterator[int]:
    """Yields the length of each stretch that it has served."""
    hooks: list[Hook | None] = [purges, forecast, *dict.fromkeys(run.placement for run in runs)]
    for event in schedule(log, [hook for hook in hooks if hook], scored_from):
        if isinstance(event, Acted):
            for run in runs:
                run.follow(event)
            continue
        start, count = event.start, len(event.requests.key)
        if start == scored_from:
            for run in runs:
                run.push_until(event.requests.time_s[0])
                run.sites.start_scoring()
        scores = {"": np.zeros(count)}
        if forecast:
            scores["forecast"] = forecast.latest
        if future:
            scores["future"] = future.read(start, start + count)
        each = pool.map if pool and len(runs) > 1 and count >= LEAST_FOR_THREADS else map
        list(each(Run.serve, runs, [event.requests] * len(runs), [scores[run.foresight] for run in runs]))
        yield count
