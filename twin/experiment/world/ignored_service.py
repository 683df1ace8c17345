"""The keys of `demand` and `cdn` that do nothing beside certain others: the keys, when they count, and the fix."""

import math
from collections.abc import Callable

from twin.experiment.scenario.cdn_schema import Cdn
from twin.experiment.scenario.defaults import GENERATED_VIDEO
from twin.experiment.scenario.demand_schema import Demand
from twin.experiment.world.logged_titles import generated_lengths_s
from twin.experiment.world.setup import Setup

Test = Callable[[Setup], object]
REPLAYED = "`demand.log` gives the videos and their views. Remove this, or the log."
DRAWING = (
    *("genres", "upload_branching", "upload_delay_hours", "top_tenth_share", "view_branching", "view_delay_hours"),
    *("view_tail", "life_days", "fading", "daily_swing", "peak_hour"),
)


def _keys(block: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{block}.{name}" for name in names)


def _demand(is_met: Callable[[Demand], object]) -> Test:
    """A fitted model sets keys too, which are not the user's to remove."""
    return lambda setup: (keys := setup.scenario.demand) and (is_met(keys) or keys.uploads_model or keys.views_model)


def _cdn(is_met: Callable[[Cdn], object]) -> Test:
    return lambda setup: any(is_met(provider.keys) for provider in setup.providers)


def _agrees_with_log(name: str) -> Test:
    """A test that a key only repeats what the log holds."""

    def is_met(setup: Setup) -> bool:
        demand = setup.demand
        assert demand
        logged = {"videos": demand.videos, "views_per_day": demand.views_per_day, "uploads_per_day": 0}
        return not demand.log or math.isclose(getattr(demand.keys, name), logged[name])

    return is_met


def _takes_duration(setup: Setup) -> bool:
    video = setup.scenario.video
    is_logged = generated_lengths_s(video, setup.demand.log if setup.demand else None)
    return not is_logged or video.duration_s == GENERATED_VIDEO["duration_s"]


def _forecasts_for(*placements: str) -> Test:
    def is_met(setup: Setup) -> bool:
        return any(
            each.policy.policy.foresight == "forecast" or each.keys.placement.policy in placements
            for each in setup.providers
        )

    return is_met


SERVICE_NEEDS: tuple[tuple[tuple[str, ...], Test, str], ...] = (
    (_keys("demand", *DRAWING), _demand(lambda keys: not keys.log), REPLAYED),
    *((_keys("demand", name), _agrees_with_log(name), REPLAYED) for name in ("videos", "uploads_per_day")),
    (
        ("demand.views_per_day",),
        _agrees_with_log("views_per_day"),
        "`demand.log` gives the views. For more or fewer, set `demand.scale`.",
    ),
    (("video.duration_s",), _takes_duration, "`demand.log` gives each video's length. Remove this, or that column."),
    (
        ("demand.columns", "demand.dialect"),
        lambda setup: setup.demand and (setup.demand.log or setup.demand.keys.coming_titles),
        "It describes the table of `demand.log`. Give one, or remove this.",
    ),
    (
        ("demand.coming_titles",),
        lambda setup: setup.demand and setup.demand.keys.releases_model,
        "Nothing says which will be hot. Add `demand.releases_model`, or remove this.",
    ),
    (
        _keys("demand", "upload_branching", "upload_delay_hours"),
        _demand(lambda keys: isinstance(keys.genres, int)),
        "Each named genre has its own. Set it under `demand.genres`.",
    ),
    (
        _keys("demand", "upload_branching", "upload_delay_hours"),
        _demand(lambda keys: keys.uploads_per_day),
        "Nothing is uploaded. Raise `demand.uploads_per_day`, or remove this.",
    ),
    (
        ("demand.upload_delay_hours",),
        _demand(lambda keys: keys.upload_branching),
        "No upload sets off another. Raise `demand.upload_branching`, or remove this.",
    ),
    (
        _keys("demand", "view_delay_hours", "view_tail"),
        _demand(lambda keys: keys.view_branching),
        "No view sets off another. Raise `demand.view_branching`, or remove this.",
    ),
    (
        ("demand.life_days",),
        _demand(lambda keys: keys.fading),
        "Interest does not fade. Raise `demand.fading`, or remove this.",
    ),
    (
        ("demand.peak_hour",),
        _demand(lambda keys: keys.daily_swing),
        "There is no daily cycle. Raise `demand.daily_swing`, or remove this.",
    ),
    (
        ("cdn.capacity",),
        lambda setup: any(not site.capacity for each in setup.providers for site in each.sites.values()),
        "Every site has its own under `cdn.sites`. Remove this, or theirs.",
    ),
    (
        _keys("cdn", "steering", "steering_ttl_s"),
        lambda setup: len(setup.providers) > 1,
        "There is only one provider. Name several under `cdn.providers`, or remove this.",
    ),
    (("cdn.failover_rtt_ms",), _cdn(lambda cdn: cdn.outages), "No edge fails. Add `cdn.outages`, or remove this."),
    (
        ("cdn.prices.edge_gb",),
        _cdn(lambda cdn: cdn.prices.p95_mbps_month is None),
        "`p95_mbps_month` prices that traffic already. Keep one of them.",
    ),
    (
        _keys("player", "recovery", "retries", "retry_delay_s", "first_byte_timeout_s", "timeout_s"),
        lambda setup: setup.providers,
        "Only requests to a CDN can fail. Add `cdn`, or remove this.",
    ),
    (
        ("cdn.regional_share",),
        lambda setup: setup.demand and (not setup.demand.sites or setup.demand.keys.events),
        "The log says at which site each view is. Remove this.",
    ),
    (
        _keys("cdn", "regional_share", "neighbours"),
        lambda setup: any(each.edges > 1 for each in setup.providers),
        "There is only one edge. Raise `cdn.edges`, or remove this.",
    ),
    (
        _keys("cdn.placement", "every_days", "copies", "least_chance", "capacity_share", "mbps", "hours"),
        _cdn(lambda cdn: cdn.placement.policy != "none"),
        "Nothing is copied. Set `cdn.placement.policy`, or remove this.",
    ),
    (
        ("cdn.placement.copies",),
        _cdn(lambda cdn: cdn.placement.policy in ("fixed", "proportional")),
        "Only `fixed` and `proportional` count copies. Remove this; `least_chance` limits the others.",
    ),
    (
        ("cdn.placement.least_chance",),
        _cdn(lambda cdn: cdn.placement.policy != "fixed"),
        "`fixed` copies whole videos. Choose another placement, or remove this.",
    ),
    (
        ("cdn.forecast.model",),
        _forecasts_for("predicted"),
        "Nothing forecasts views. Set `cdn.policy` or `cdn.placement` to `predicted`, or remove this.",
    ),
    (
        _keys("cdn.forecast", "half_life_hours", "refresh_hours"),
        _forecasts_for("proportional", "predicted", "releases", "announced", "foresight"),
        "Nothing forecasts requests. Set `cdn.policy` or `cdn.placement` to `predicted`, or remove this.",
    ),
)
