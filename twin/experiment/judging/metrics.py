"""Every metric but one percentile is a ratio of two sums over sessions, so that one method gives their intervals."""

from collections.abc import Callable
from typing import NamedTuple

from simulator.qoe import REWARD_S
from twin.experiment.world.setup import Setup

HIGHER, LOWER = 1, -1
PICTURE = "mean_picture_kbps"
FAILED = "failed_sessions"
STARTUP_P95 = "startup_p95_s"
QOE = ("qoe_lin", "qoe_log")


def _always(setup: Setup) -> bool:
    return True


def _cdn(setup: Setup) -> bool:
    return setup.scenario.cdn is not None


def _may_fail(setup: Setup) -> bool:
    return _cdn(setup)


def _limits(setup: Setup) -> bool:
    return any(any(each.edges_mbps) for each in setup.providers)


def _neighbours(setup: Setup) -> bool:
    return any(each.keys.neighbours for each in setup.providers)


def _shield(setup: Setup) -> bool:
    return any(each.keys.shield for each in setup.providers)


def _pushes(setup: Setup) -> bool:
    return any(each.keys.placement.policy != "none" for each in setup.providers)


def _forecasts(setup: Setup) -> bool:
    return any("predicted" in (each.policy.name, each.keys.placement.policy) for each in setup.providers)


class Metric(NamedTuple):
    label: str
    numerator: str
    denominator: str
    better: int
    scale: float = 1.0
    applies: Callable[[Setup], bool] = _always
    is_share: bool = False
    is_traffic: bool = False  # losing viewers or picture quality lowers it too


METRICS = {
    "engagement": Metric("Engagement", "watch_share", "sessions", HIGHER, is_share=True),
    "startup_s": Metric("Start-up, s", "startup_s", "sessions", LOWER),
    STARTUP_P95: Metric("Start-up p95, s", "sessions", "sessions", LOWER),  # `percentiles` gives its value
    "exits_before_start": Metric("Exits before start", "exits_before_start", "sessions", LOWER, is_share=True),
    FAILED: Metric("Failed sessions", "failed", "sessions", LOWER, applies=_may_fail, is_share=True),
    "seek_wait_s": Metric(
        "Seek waits, s",
        "seek_wait_s",
        "sessions",
        LOWER,
        applies=lambda setup: setup.scenario.viewers.seeks_per_minute > 0,
    ),
    "stall_ratio": Metric("Stall ratio", "stall_s", "active_s", LOWER, is_share=True),
    "sessions_with_stall": Metric("Sessions with a stall", "has_stalled", "sessions", LOWER, is_share=True),
    "mean_bitrate_kbps": Metric("Bitrate, kbit/s", "played_kbit", "played_s", HIGHER),
    PICTURE: Metric("Picture, kbit/s", "picture_kbit", "played_s", HIGHER),
    "switches_per_minute": Metric("Switches a minute", "switches", "played_s", LOWER, 60),
    "qoe_lin": Metric("QoE, linear", "reward_lin", "played_s", HIGHER, REWARD_S),
    "qoe_log": Metric("QoE, logarithmic", "reward_log", "played_s", HIGHER, REWARD_S),
    "vmaf": Metric("VMAF", "vmaf_s", "vmaf_played_s", HIGHER, applies=lambda setup: setup.catalogue.has_vmaf),
    "latency_s": Metric("Latency, s", "latency_area", "wall_s", LOWER, applies=lambda setup: bool(setup.scenario.live)),
    "fairness": Metric(
        "Fairness",
        "fairness",
        "sessions",
        HIGHER,
        applies=lambda setup: setup.scenario.network.players_per_link > 1,
    ),
    "delivered_gb": Metric("Delivered, GB", "bytes", "replications", LOWER, 1e-9, is_traffic=True),
    "byte_hit_ratio": Metric("Byte hit ratio", "hit_bytes", "asked_bytes", HIGHER, applies=_cdn, is_share=True),
    "neighbour_hit_ratio": Metric(
        "Neighbour hit ratio", "neighbour_bytes", "asked_bytes", HIGHER, 1, _neighbours, True
    ),
    "shield_hit_ratio": Metric("Shield hit ratio", "shield_bytes", "asked_bytes", HIGHER, 1, _shield, True),
    "origin_gb": Metric("Origin, GB", "origin_bytes", "replications", LOWER, 1e-9, _cdn, is_traffic=True),
    "origin_gb_per_hour_watched": Metric(
        "Origin, GB an hour watched", "origin_bytes", "played_s", LOWER, 3600e-9, _cdn, is_traffic=True
    ),
    "origin_p95_mbps": Metric("Origin p95, Mbit/s", "origin_p95_mbps", "replications", LOWER, 1, _cdn, is_traffic=True),
    "origin_peak_mbps": Metric(
        "Origin peak, Mbit/s", "origin_peak_mbps", "replications", LOWER, 1, _cdn, is_traffic=True
    ),
    "edge_peak_mbps": Metric("Edge peak, Mbit/s", "edge_peak_mbps", "replications", LOWER, 1, _cdn, is_traffic=True),
    "edge_load": Metric("Edge load", "edge_load", "replications", LOWER, 1, _limits, is_share=True, is_traffic=True),
    "pushed_gb": Metric("Pushed, GB", "pushed_bytes", "replications", LOWER, 1e-9, _pushes),
    "unused_copies_gb": Metric("Unused copies, GB", "unused_bytes", "replications", LOWER, 1e-9, _pushes),
    "forecast_error": Metric("Forecast error", "forecast_miss", "forecast_views", LOWER, 1, _forecasts),
    "cost": Metric("Cost", "cost", "replications", LOWER, is_traffic=True),
}
OF_CDN = (
    "cost",
    *(name for name, each in METRICS.items() if each.applies in (_cdn, _limits, _neighbours, _shield, _pushes)),
)
TOTALS = tuple(name for name, metric in METRICS.items() if metric.denominator == "replications")
OF_VIEWING = tuple(name for name in METRICS if name not in (*OF_CDN, *TOTALS, "forecast_error"))  # so of a device too
SUMS = (
    *dict.fromkeys(name for metric in METRICS.values() for name in (metric.numerator, metric.denominator)),
    *("switch_picture_kbps", "switch_log_picture"),  # so that QoE can be scored again with other weights
)


def metrics_of(*setups: Setup) -> list[str]:
    """The metrics that any of these setups measures."""
    return [name for name, metric in METRICS.items() if any(map(metric.applies, setups))]
