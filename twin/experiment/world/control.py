"""The forecast and the placement at work in a simulated service.

Views do not depend on the caches, so they are a log, and `twin.caching` treats it as it does any other. All that is
added here is the step from a video to its segments.
"""

import math
from pathlib import Path

import numpy as np
from simpy.events import ProcessGenerator

from simulator.arrays import Floats, Ints, Records
from simulator.cdn.hits import held_videos, object_key, rescore_videos
from simulator.cdn.replay import Requests, announce_scores, end_promises, rescore
from simulator.cdn.store import Caches, cache_at
from simulator.cdn.warming import EARLIER_VIEW
from simulator.encoding import BYTES_PER_KBIT
from simulator.service import Service
from simulator.units import DAY_S, HOUR_S
from twin.caching.forecast import Forecast, Guard
from twin.caching.placement import Parts, Placement
from twin.caching.schedule import Acted, Hook, Stretch, schedule
from twin.caching.settings import LEARNED
from twin.experiment.world.arrivals import Arrivals
from twin.experiment.world.past import Past
from twin.experiment.world.providers import Provider
from twin.inputs.requests.log import log_of

PRIOR_REQUESTS = 20.0  # how many requests the pooled choice of rungs counts for, at one segment
OBJECTS_A_VIEW = 32  # may be scored again, before `refresh_hours` have passed
QUIET_HOURS = (8, 16)  # after the peak of drawn demand


class Control:
    """Add `run()` to the service's processes. It also passes the `past` through the provider's caches.

    `plans` are the provider's views, with its edges numbered from 0.
    """

    def __init__(
        self, service: Service, arrivals: Arrivals, provider: Provider, plans: Records, past: Past | None
    ) -> None:
        setup, demand, keys = arrivals.setup, arrivals.setup.demand, provider.keys
        assert demand
        self.service, self.provider, self.plans, self.past, self.clock_s = (
            service,
            provider,
            plans,
            past,
            demand.clock_s,
        )
        self.catalogue, self.arrivals, self.hits = setup.catalogue, arrivals, service.players.cdn.hits
        self.ranks = provider.policy.policy.foresight == "forecast"
        self.memory_s = HOUR_S * keys.forecast.half_life_hours / math.log(2)
        self.requests, self.counted_s = np.zeros_like(self.hits.requests), -math.inf
        self._count_segments(-math.inf)
        self.refresh_s, self.rescored_s, self.rescored_views = HOUR_S * keys.forecast.refresh_hours, -math.inf, 0

        earlier = past.views if past else np.zeros(0, EARLIER_VIEW)
        self.earlier, titles = len(earlier), np.r_[earlier["title"], plans["title"]]
        self.log = log = log_of(
            Path("views"),
            self.clock_s + np.r_[earlier["time_s"], plans["start_s"]],
            np.r_[earlier["video"], plans["video"]],
            (setup.catalogue.whole_bytes / setup.catalogue.titles["rungs"])[titles],  # a view takes about one rung
            np.r_[earlier["edge"] - provider.first_edge, plans["edge"]],
            objects=len(self.hits.shape),
            sites=provider.edges,
        )
        self.forecast = self.guard = self.placement = self.check = None
        if self.ranks or keys.placement.policy == "predicted":
            library = arrivals.library
            traits = [library["genre"][:, None] == np.unique(library["genre"]), np.log1p(library["budget"])]
            settled = keys.forecast.settled(on_log=bool(demand.log))
            self.forecast = Forecast(log, settled, self.clock_s, np.column_stack(traits))
            if settled.model != LEARNED:  # which looks only as far ahead as eviction needs
                self.check = DailyCheck(self.forecast, len(library), self.clock_s + demand.warmup_s, demand.length_s)
            if self.ranks and demand.log:  # drawn demand is known to reward counting
                self.guard = Guard(self.caches.stores[: provider.edges], self.forecast)
        if (rounds := keys.placement).policy != "none":
            if rounds.hours == "quietest" and not demand.log:
                hours = tuple((demand.keys.peak_hour + after) % 24 for after in QUIET_HOURS)
                rounds = rounds.model_copy(update={"hours": hours})
            self.placement = Placement(log, rounds, self.forecast, self.clock_s, arrivals.library)

    @property
    def caches(self) -> Caches:
        return self.service.players.cdn.caches.part(self.provider.first_edge, self.provider.caches)

    def forecast_error(self) -> tuple[float, float]:
        return self.check.error(self.plans) if self.check else (0.0, 0.0)

    @property
    def trusts(self) -> bool:
        """Whether the caches are following the forecast."""
        return self.ranks and (not self.guard or self.guard.trusts)

    def run(self) -> ProcessGenerator:
        env = self.service.env
        hooks: list[Hook | None] = [self.forecast, self.check, self.placement]
        for event in schedule(self.log, [hook for hook in hooks if hook], self.earlier):
            if not isinstance(event, Acted):
                self._expect(event)
                continue
            if (wait_s := event.time_s - self.clock_s - env.now) > 0:
                yield env.timeout(wait_s)
            self._count_segments(event.time_s)
            if self.ranks and self.forecast and event.hook is self.forecast:
                self._rescore(self.forecast.past.now, event.time_s)
            elif self.placement and event.hook is self.placement:
                self._push(self.placement)

    def _expect(self, stretch: Stretch) -> None:
        """Give the coming views their scores. Those of the past are requested at once."""
        first, stop = stretch.start, stretch.start + len(stretch.requests.key)
        scores = self.forecast.latest * self.trusts if self.forecast else np.zeros(stop - first)
        if self.guard:
            self.guard.observe(stretch.requests, self.guard.forecast.latest)
        if self.past and first < self.earlier:
            self.past.views["score"][first:stop] = scores
            self.service.players.warm(self.past.views[first:stop], self.past.patterns)
        else:
            self.hits.view_scores[self.plans["session"][first - self.earlier : stop - self.earlier]] = scores

    def _count_segments(self, now_s: float) -> None:
        """Work out the requests that a view makes for each segment and rung. They fall as viewers leave."""
        hits = self.hits
        keep = math.exp((self.counted_s - now_s) / self.memory_s) if now_s > self.counted_s else 1.0
        self.requests, self.counted_s = keep * self.requests + hits.requests, now_s
        hits.requests[:] = 0
        of_video = self.requests[..., :-1]
        by_segment, by_rung = of_video.sum(axis=2, keepdims=True), of_video.sum(axis=1, keepdims=True) + 1
        pooled = PRIOR_REQUESTS * by_rung / by_rung.sum(axis=2, keepdims=True)
        rung_share = (of_video + pooled) / (by_segment + PRIOR_REQUESTS)
        shares = np.concatenate([rung_share, np.full_like(by_segment, self.catalogue.audio_kbps > 0)], axis=2)
        hits.requests_per_view[:] = shares * (by_segment + 1) / (by_segment[:, :1] + 1)

    def _rescore(self, views: int, now_s: float) -> None:
        """A video is many objects, so large caches skip the refreshes that come soon after one another."""
        caches, trusted = self.caches, self.trusts
        if self.guard:
            self.guard.judge()
        is_due = OBJECTS_A_VIEW * (views - self.rescored_views) >= caches.stores["stored"].sum()
        is_due |= now_s >= max(self.rescored_s + self.refresh_s, self.clock_s)
        if trusted != self.trusts or (trusted and is_due):
            if self.trusts:
                self._follow_forecast()
            else:
                rescore(caches, None)
            self.rescored_views, self.rescored_s = views, now_s

    def _follow_forecast(self) -> None:
        """Score the cached segments anew. At the shield, a video has its mean score over the edges."""
        assert self.forecast
        caches, scores = self.caches, np.zeros(len(self.hits.shape))
        for row in range(self.provider.caches):
            held_videos(cache := cache_at(caches, row), is_held := np.zeros(len(scores), bool))
            videos = np.flatnonzero(is_held)
            if row < self.provider.edges:
                scores[videos] = self.forecast.scores_after_refresh(np.full(len(videos), row), videos)
            else:
                scores[videos] = self.forecast.scores_everywhere(videos).mean(axis=1)
            rescore_videos(cache, self.hits, scores)
        announce_scores(caches)

    def _push(self, placement: Placement) -> None:
        service, caches = self.service, self.caches
        end_promises(caches)
        bps, until_s = placement.keys.mbps and 1e6 * placement.keys.mbps, placement.due_s - self.clock_s
        for edge, copies in enumerate(placement.copies(caches.stores, self._segments), self.provider.first_edge):
            copies = copies if self.trusts else copies.unscored()
            service.env.process(service.transfer(edge, copies, bps, placement.hours, until_s))

    def _segments(self, videos: Ints, least_share: Floats) -> Parts:
        found = [Parts(*np.zeros((2, 0), np.int64), *np.zeros((2, 0)))]
        titles = self.arrivals.titles[videos]
        for row in np.flatnonzero(
            (least_share <= self.hits.requests_per_view.max()) & (titles < self.catalogue.on_demand)
        ):
            video, title = videos[row], self.catalogue.titles[titles[row]]
            shares = self.hits.requests_per_view[self.hits.shape[video], : title.segments]
            exists = np.r_[np.arange(shares.shape[1] - 1) < title.rungs, self.catalogue.audio_kbps > 0]
            segment, rung = np.nonzero((shares >= least_share[row]) & exists)
            lengths_s = np.minimum(title.duration_s - title.segment_s * segment, title.segment_s)
            audio_bytes = np.rint(BYTES_PER_KBIT * self.catalogue.audio_kbps * lengths_s)
            video_bytes = self.catalogue.table[title.bytes_row + segment, np.minimum(rung, title.rungs - 1)]
            sizes = np.where(rung < title.rungs, video_bytes, audio_bytes) * self.arrivals.stands_for[video]
            found.append(Parts(np.full(len(rung), row), object_key(video, segment, rung), sizes, shares[segment, rung]))
        return Parts._make(map(np.concatenate, zip(*found, strict=True)))


class DailyCheck:
    """A hook that keeps the forecast of each video's views at each midnight from `start_s` on."""

    def __init__(self, forecast: Forecast, videos: int, start_s: float, length_s: float) -> None:
        self.forecast, self.videos, self.length_s = forecast, np.arange(videos), length_s
        self.due_s = DAY_S * float(max(math.ceil(start_s / DAY_S), 1))
        self.by_midnight: dict[float, Floats] = {}

    def observe(self, requests: Requests) -> None:
        pass

    def act(self, now_s: float) -> None:
        self.by_midnight[now_s - self.forecast.start_s] = self.forecast.hits(self.videos, DAY_S).sum(axis=1)
        self.due_s += DAY_S

    def error(self, plans: Records) -> tuple[float, float]:
        """The absolute error of the forecasts of whole days, and the views on those days."""
        error = views = 0.0
        for midnight_s, expected in self.by_midnight.items():
            if midnight_s + DAY_S <= self.length_s:
                first, stop = plans["start_s"].searchsorted([midnight_s, midnight_s + DAY_S])
                actual = np.bincount(plans["video"][first:stop], minlength=len(expected))
                error, views = error + np.abs(expected - actual).sum(), views + actual.sum()
        return error, views
