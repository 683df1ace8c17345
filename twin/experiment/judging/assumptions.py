"""What a variant's results take for granted. Where two variants differ in that, what rests on it is `unknown`."""

from collections.abc import Callable, Collection
from operator import ne
from typing import NamedTuple

from simulator.units import DAY_S
from twin.experiment.judging.measure import Metadata
from twin.experiment.judging.metrics import METRICS, OF_CDN, PICTURE, QOE, STARTUP_P95, TOTALS
from twin.experiment.scenario.schema import Checked
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup

AS_ONE_SWEEP = "or ask it as one sweep"
COLD, WARM, UNLIMITED, PARTIAL = "cold", "warm", "unlimited", "partial"
SHORTEST_MONTH_DAYS, NEARLY = 28, 0.95
NOT_STEADY = (
    "the caches were not steady when scoring began. Raise `demand.warmup_days`, or set it to 0 to score a cold start"
)


class Assumption(NamedTuple):
    metrics: Collection[str]  # those that rest on it
    why: str  # it follows "cannot be judged, as", and ends with the fix; `{}` and `{}` are the two values
    # A finished variant's value; None if it does not rest on this, or if only `twin compare` can tell
    of: Callable[[Setup, Audience, Metadata], str | None] = lambda *_: None
    clash: Callable[[str, str], bool] = ne  # of two values, in order


def _capacity_basis(setup: Setup, *_: object) -> str | None:
    capacities = [capacity for provider in setup.providers for capacity in provider.capacities]
    return f"{setup.reference.title_bytes.mean() / 1e6:,.7g}" if any("%" in each for each in capacities) else None


def _warmth(setup: Setup, _: Audience, metadata: Metadata) -> str | None:
    return None if not setup.scenario.cdn else COLD if metadata.fill_after_warmup < 1 else WARM


def _outages(setup: Setup, *_: object) -> str | None:
    failing = [each for each in setup.providers if each.keys.outages]
    is_free = any(not all(each.edges_mbps) for each in failing)
    return f"{UNLIMITED * is_free}{[each.keys.outages for each in failing]!r}" if setup.providers else None


def _percentile_bill(setup: Setup, *_: object) -> str | None:
    """Whether a bill at the 95th percentile rests on days that cannot stand for a month."""
    if not (demand := setup.demand):
        return None
    is_billed = any(each.keys.prices.p95_mbps_month is not None for each in setup.providers)
    least_days = SHORTEST_MONTH_DAYS if demand.keys.events else 1
    return PARTIAL * (is_billed and demand.length_s - demand.warmup_s < NEARLY * least_days * DAY_S)


def _extent(setup: Setup, *_: object) -> str:
    demand = setup.demand
    return extent_in_words(setup.sessions, (demand.length_s - demand.warmup_s) / DAY_S if demand else 0)


def extent_in_words(sessions: int, scored_days: float) -> str:
    amount, unit = (scored_days, "day") if scored_days > 0.999 else (24 * scored_days, "hour")
    return f"{amount:.4g} {unit}{'s' * (round(amount, 3) != 1)}" if scored_days else f"{sessions:,} sessions"


def _planned_penalties(setup: Setup, _: Audience, metadata: Metadata) -> str | None:
    plans = any(rule.following or rule.rule.is_searched for rule in setup.rules)
    return penalties_in_words(metadata.qoe) if plans else None


def penalties_in_words(qoe: dict[str, float]) -> str:
    return f"{qoe['stall_penalty']:g} a stall and {qoe['switch_penalty']:g} a switch"


def _reproduces(name: Checked, metrics: Collection[str], mend: str) -> Assumption:
    """That a twin reproduces this figure of its log."""

    def missed(setup: Setup, *_: object) -> str | None:
        figure, label = setup.scenario.fidelity.get(name), METRICS[name].label.partition(",")[0].lower()
        if not figure or figure.state == "holds":
            return None
        if figure.logged is None or figure.simulated is None:
            return f"the twin's log does not show its {label}. {mend}"
        if figure.state == "ambiguous":
            return figure.doubt
        scale, unit = (100, " %") if METRICS[name].is_share else (1, "")
        simulated, logged = (f"{scale * value:,.4g}{unit}" for value in (figure.simulated, figure.logged))
        return f"the twin misses the {label} of its log ({simulated} against {logged}). {mend}"

    def missed_by_quitters(setup: Setup, *_: object) -> str | None:
        return missed(setup) if setup.viewer_model.measures_engagement else None

    return Assumption(metrics, "{}", missed_by_quitters if "engagement" in metrics else missed, lambda *_: True)


TIMING = "Check the twin's player and segment length, and that its log has the true time of each download"
CHOICES = "Fit it again with your manifests and the player that you ship, or correct `player`"
WATCHING = "Fit it again to a longer log, of one player"
CACHING = (
    "Fit it again to a log long enough to fill the caches, with the cache key that your CDN uses; "
    "or correct `cdn.policy` and `cdn.capacity`"
)
WAITING = ("engagement", "stall_ratio", "sessions_with_stall", *QOE)
STARTING = ("startup_s", STARTUP_P95, "exits_before_start")
# For each figure of `fidelity`, the metrics that rest on it, and what mends a miss
RESTING: dict[Checked, tuple[tuple[str, ...], str]] = {
    "origin_gb": (tuple(name for name in OF_CDN if METRICS[name].is_traffic), CACHING),
    "byte_hit_ratio": (OF_CDN, CACHING),
    "delivered_gb": (("delivered_gb", *OF_CDN), CHOICES),
    "engagement": (("engagement",), WATCHING),
    # A twin that misses one of these has the wrong player or networks, which shows most in waiting.
    "mean_bitrate_kbps": ((*WAITING, *STARTING, "mean_bitrate_kbps", PICTURE, "vmaf", "switches_per_minute"), CHOICES),
    "stall_ratio": (WAITING, TIMING),
    "startup_s": ((*WAITING, *STARTING), TIMING),
}
ASSUMPTIONS = {
    **{
        f"logged {name} for {whom}": _reproduces(name, metrics, mend)
        for name, (resting, mend) in RESTING.items()
        for whom, metrics in (("viewers", {"engagement"} & {*resting}), ("the rest", {*resting} - {"engagement"}))
        if metrics
    },
    "picture": Assumption(
        ("engagement", PICTURE, *QOE),
        "nothing says how the two pictures compare ({} against {}). Give `video.vmaf` for both",
        lambda setup, *_: setup.catalogue.judged_by,
    ),
    "warmth": Assumption(OF_CDN, NOT_STEADY, _warmth, lambda *values: COLD in values),
    # Misses reach viewers, so where the CDNs differ, cold caches hide a difference in any metric.
    "warmth_of_cdn": Assumption(
        METRICS,
        NOT_STEADY,
        lambda setup, *rest: (warmth := _warmth(setup, *rest)) and f"{warmth} {setup.scenario.cdn!r}",
        lambda one, other: one.startswith(COLD) and one[len(COLD) :] != other[len(COLD) :],
    ),
    "outages": Assumption(
        METRICS,
        "an outage moves its viewers to edges that have no limit. Set `cdn.edge_mbps`; "
        "`edge_peak_mbps` is what they send",
        _outages,
        lambda *values: ne(*values) and any(value.startswith(UNLIMITED) for value in values),
    ),
    "percentile_bill": Assumption(
        ("cost",),
        "a bill at the 95th percentile depends on the rest of the month. Score whole days, or with an event 28 of them",
        _percentile_bill,
        lambda *values: PARTIAL in values,
    ),
    "preset": Assumption(
        METRICS,
        "the built-in viewers watch as of {} in one and {} in the other. Set `viewers.population.preset` for both",
        lambda setup, audience, _: None if setup.scenario.viewers.population.preset else audience.preset,
    ),
    "extent": Assumption(TOTALS, "one is a total over {} and the other over {}. Score the same in both", _extent),
    # The variants of one run share the rest, so only saved runs can differ in them.
    "capacity": Assumption(
        METRICS,
        f"a capacity in percent is of titles of {{}} and of {{}} MB. Give it as a size, such as 40GB, {AS_ONE_SWEEP}",
        _capacity_basis,
    ),
    "planning": Assumption(
        METRICS,
        f"a rule plans for its own run's QoE ({{}}, against {{}}). Give both runs one `qoe` block, {AS_ONE_SWEEP}",
        _planned_penalties,
    ),
    "viewers": Assumption(
        METRICS, f"one run's profile left it without viewers. Give both runs one `viewers.model`, {AS_ONE_SWEEP}"
    ),
    "replications": Assumption(
        TOTALS, f"the run without a CDN drew only one catalogue. Give both runs `replications`, {AS_ONE_SWEEP}"
    ),
    # Results from before variants shared one reference
    "switch_penalty": Assumption(QOE, "an earlier version scored switches at another penalty. Run it again"),
    "log_base": Assumption(("qoe_log",), "an earlier version counted it from the run's lowest rung. Run it again"),
    "keyframes": Assumption(METRICS, "an earlier version left out the cost of keyframes. Run it again"),
    "own_catalogue": Assumption(METRICS, "an earlier version sized its caches by its own video. Run it again"),
}


def assumptions_of(setup: Setup, audience: Audience, metadata: Metadata) -> dict[str, str]:
    values = {name: assumption.of(setup, audience, metadata) for name, assumption in ASSUMPTIONS.items()}
    return {name: value for name, value in values.items() if value is not None}


def doubts(one: Metadata, other: Metadata) -> dict[str, str]:
    """The reason why each metric cannot be judged between these two."""
    found: dict[str, str] = {}
    for name, assumption in ASSUMPTIONS.items():
        values = sorted(metadata.assumptions[name] for metadata in (one, other) if name in metadata.assumptions)
        if len(values) == 2 and assumption.clash(*values):
            found |= dict.fromkeys(assumption.metrics, assumption.why.format(*values))
    return found
