"""StreamTwin: simulate a video service, and learn which choice wins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `x as x` tells a type checker that a name is exported
    from simulator.errors import TwinError as TwinError
    from twin.api.access_log import write_access_log as write_access_log
    from twin.api.cache import cache as cache
    from twin.api.emulate import emulate as emulate
    from twin.api.env import env as env
    from twin.api.explain import explain as explain
    from twin.api.export import export as export
    from twin.api.models import backtest as backtest
    from twin.api.models import fit as fit
    from twin.api.models import forecast as forecast
    from twin.api.play import Playback as Playback
    from twin.api.play import play as play
    from twin.api.runs import check as check
    from twin.api.runs import compare as compare
    from twin.api.runs import init as init
    from twin.api.runs import load as load
    from twin.api.runs import run as run
    from twin.api.train import train as train
    from twin.api.tune import tune as tune
    from twin.experiment.results.result import Result as Result
    from twin.experiment.scenario.listing import available as available
    from twin.experiment.scenario.schema import Scenario as Scenario
    from twin.inputs.traces import describe_traces as describe_traces
    from twin.user_code.policies import policy as policy
    from twin.user_code.policies import queue_policy as queue_policy
    from twin.user_code.rules import rule as rule
    from twin.version import __version__ as __version__

# Each is imported when it is first used, so that `twin --help` does not wait for numba or polars.
_EXPORTS = {
    "simulator.errors": ["TwinError"],
    "twin.api.access_log": ["write_access_log"],
    "twin.api.cache": ["cache"],
    "twin.api.emulate": ["emulate"],
    "twin.api.env": ["env"],
    "twin.api.explain": ["explain"],
    "twin.api.export": ["export"],
    "twin.api.models": ["backtest", "fit", "forecast"],
    "twin.api.play": ["Playback", "play"],
    "twin.api.runs": ["check", "compare", "init", "load", "run"],
    "twin.api.train": ["train"],
    "twin.api.tune": ["tune"],
    "twin.experiment.results.result": ["Result"],
    "twin.experiment.scenario.listing": ["available"],
    "twin.experiment.scenario.schema": ["Scenario"],
    "twin.inputs.traces": ["describe_traces"],
    "twin.user_code.policies": ["policy", "queue_policy"],
    "twin.user_code.rules": ["rule"],
    "twin.version": ["__version__"],
}
__all__ = sorted(name for names in _EXPORTS.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'twin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
