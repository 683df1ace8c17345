"""What a run returns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from simulator.errors import TwinError
from twin.experiment.judging.measure import VariantResult
from twin.saved.files import DAMAGE

ROW_TABLES = ("sessions", "segments", "timeline")
TABLES = (*ROW_TABLES, "devices", "distributions", "load", "links", "providers", "examples", "example_traces")


def _table(name: str) -> "cached_property[pl.DataFrame | None]":
    def read(result: "Result") -> pl.DataFrame | None:
        try:
            return result.tables[name].collect() if name in result.tables else None
        except DAMAGE:  # a large table stays on disk until it is asked for
            raise TwinError(
                f"{result.folder}: {name}.parquet has been damaged or removed. Run the scenario again."
            ) from None

    return cached_property(read)


class View(Protocol):
    def html(self, result: "Result") -> str: ...

    def figures(self, result: "Result", condition: str | None) -> Mapping[str, Any]: ...


@dataclass(repr=False)
class Result:
    summary: pl.DataFrame
    comparison: pl.DataFrame
    breakdown: pl.DataFrame  # by network, device and viewer segment
    scenario: dict[str, Any]  # with every default filled in
    about: dict[str, Any]  # run.json
    variants: list[VariantResult]
    tables: dict[str, pl.LazyFrame]  # those of TABLES that it has, unread; use these for a large run
    folder: Path | None = None
    view: "Callable[[], View] | None" = None  # reports lie above this layer

    sessions = _table("sessions")  # None with `record: summary`
    segments = _table("segments")  # these two only with `record: segments`
    timeline = _table("timeline")
    devices = _table("devices")  # only with several `viewers.devices`
    distributions = _table("distributions")
    load = _table("load")
    links = _table("links")  # only with a CDN
    providers = _table("providers")  # only with several
    examples = _table("examples")  # these two only for a run that is saved
    example_traces = _table("example_traces")

    @property
    def answer(self) -> list[str]:
        """The recommendation: a paragraph for each condition."""
        return list(self.about["answer"])

    @property
    def asked(self) -> list[str]:
        """The metrics that the answer is about."""
        return list(dict.fromkeys((self.scenario.get("compare") or {}).get("metrics") or self.about["headline"]))

    @property
    def notes(self) -> list[str]:
        return list(self.about["notes"])

    @property
    def failures(self) -> list[str]:
        """The `expect:` gates that were not met."""
        return list(self.about["failures"])

    @property
    def figures(self) -> list[str]:
        """The captions of the report's figures, which `plot` takes."""
        return list(self._figures(None))

    def plot(self, name: str, condition: str | None = None) -> Any:
        """A figure of the report, as a plotly figure. `name` is its caption, or enough of that to tell it apart."""
        figures, wanted = self._figures(condition), _words(name)
        found = [each for each in figures if _words(each) == wanted] or [
            each for each in figures if _words(each) >= wanted
        ]
        if len(found) != 1:
            problem = "Several figures match" if found else "No figure matches"
            raise TwinError(f"{problem} {name!r}. Choose one of: {'; '.join(found or figures)}.")
        return figures[found[0]].as_plotly()

    def _figures(self, condition: str | None) -> Mapping[str, Any]:
        return self.view().figures(self, condition) if self.view else {}

    def __repr__(self) -> str:
        return "\n".join([f"<Result of {self.about['name']}: {len(self.summary)} variants>", *self.answer])

    def _repr_html_(self) -> str | None:
        return self.view().html(self) if self.view else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
