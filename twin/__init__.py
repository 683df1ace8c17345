"""StreamTwin: simulate a video service, and learn which choice wins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simulator.errors import TwinError
    from twin.api.access_log import write_access_log
    from twin.api.cache import cache
    from twin.api.emulate import emulate
    from twin.api.models import backtest, fit, forecast
    from twin.api.play import Playback, play
    from twin.api.runs import check, compare, init, load, run
    from twin.api.tune import tune
    from twin.experiment.results.result import Result
    from twin.experiment.scenario.listing import available
    from twin.experiment.scenario.schema import Scenario
    from twin.inputs.traces import describe_traces
    from twin.user_code.policies import policy, queue_policy
    from twin.user_code.rules import rule
    from twin.version import __version__

__all__ = [
    "Playback",
    "Result",
    "Scenario",
    "TwinError",
    "__version__",
    "available",
    "backtest",
    "cache",
    "check",
    "compare",
    "describe_traces",
    "emulate",
    "fit",
    "forecast",
    "init",
    "load",
    "play",
    "policy",
    "queue_policy",
    "rule",
    "run",
    "tune",
    "write_access_log",
]

# Each is imported when it is first used, so that `twin --help` does not wait for numba or polars.
_HOMES = {
    "Playback": "twin.api.play",
    "play": "twin.api.play",
    "Result": "twin.experiment.results.result",
    "Scenario": "twin.experiment.scenario.schema",
    "TwinError": "simulator.errors",
    "__version__": "twin.version",
    "available": "twin.experiment.scenario.listing",
    "describe_traces": "twin.inputs.traces",
    "backtest": "twin.api.models",
    "cache": "twin.api.cache",
    "emulate": "twin.api.emulate",
    "fit": "twin.api.models",
    "forecast": "twin.api.models",
    "policy": "twin.user_code.policies",
    "queue_policy": "twin.user_code.policies",
    "rule": "twin.user_code.rules",
    "tune": "twin.api.tune",
    "write_access_log": "twin.api.access_log",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'twin' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "twin.api.runs")), name)


def __dir__() -> list[str]:
    return __all__
