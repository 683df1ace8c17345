"""What a run returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

TABLES = ("sessions", "segments", "timeline")


@dataclass(repr=False)
class Result:
    summary: pl.DataFrame
    comparison: pl.DataFrame
    breakdown: pl.DataFrame  # by network, device and viewer segment
    scenario: dict[str, Any]  # with every default filled in
    about: dict[str, Any]  # run.json
    sessions: pl.DataFrame | None  # None with `record: summary`
    segments: pl.DataFrame | None  # these two only with `record: segments`
    timeline: pl.DataFrame | None
    folder: Path | None = None

    @property
    def answer(self) -> list[str]:
        """Which choice wins, in sentences."""
        return list(self.about["answer"])

    @property
    def notes(self) -> list[str]:
        return list(self.about["notes"])

    @property
    def failures(self) -> list[str]:
        """The `expect:` gates that were not met."""
        return list(self.about["failures"])

    def __repr__(self) -> str:
        return "\n".join([f"<Result of {self.about['name']}: {len(self.summary)} variants>", *self.answer])
