"""`twin.fit`, `twin.backtest` and `twin.forecast`. Each has a typed function for each kind of data."""

import inspect
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulator.errors import TwinError
from twin.section import nearest

if TYPE_CHECKING:
    from twin.api import engagement, engagement_backtest, network, releases, service, uploads, views
    from twin.api.frames import Frame

DEMAND = {"releases": "releases", "uploads": "uploads", "views": "views"}


class Action:
    """`action.views(...)` and `action("views", ...)` are one function, whose module is imported when it is used."""

    def __init__(self, name: str, modules: Mapping[str, str]) -> None:
        self._name, self._modules = name, modules

    def __call__(self, kind: str, path: "str | Path | Frame | Sequence[str | Path | Frame]", **options: Any) -> Any:
        if kind not in self._modules:
            raise TwinError(f"There is no `{self._name} {kind}`. {nearest(kind, self._modules)}")
        function = getattr(self, kind)
        known = list(inspect.signature(function).parameters)[1:]
        for name in options.keys() - known:
            raise TwinError(f"`{self._name} {kind}` has no option `{name}`. {nearest(name, known)}")
        return function(path, **options)

    def __dir__(self) -> list[str]:
        return list(self._modules)

    if not TYPE_CHECKING:  # so that a type checker finds a misspelt kind

        def __getattr__(self, kind: str) -> Any:
            if kind.startswith("_") or kind not in self._modules:
                raise AttributeError(kind)
            return getattr(import_module(f"twin.api.{self._modules[kind]}"), self._name)


class Fit(Action):
    """Fit a model to a file or a data frame, and save it in `out` if that is given."""

    if TYPE_CHECKING:
        engagement = staticmethod(engagement.fit)
        releases = staticmethod(releases.fit)
        service = staticmethod(service.fit)
        uploads = staticmethod(uploads.fit)
        views = staticmethod(views.fit)


class Backtest(Action):
    """Score models on the later part of a file or a data frame. The result is a frame with a row for each model."""

    if TYPE_CHECKING:
        engagement = staticmethod(engagement_backtest.backtest)
        network = staticmethod(network.backtest)
        releases = staticmethod(releases.backtest)
        uploads = staticmethod(uploads.backtest)
        views = staticmethod(views.backtest)


class Forecast(Action):
    """Forecast from a file or a data frame. It is saved only if `out` names a folder, or is True for the default."""

    if TYPE_CHECKING:
        releases = staticmethod(releases.forecast)
        uploads = staticmethod(uploads.forecast)
        views = staticmethod(views.forecast)


fit = Fit("fit", DEMAND | {"engagement": "engagement", "service": "service"})
backtest = Backtest("backtest", DEMAND | {"engagement": "engagement_backtest", "network": "network"})
forecast = Forecast("forecast", DEMAND)
