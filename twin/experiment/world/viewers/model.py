"""What a viewer model is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from simulator.arrays import Floats, Records
    from twin.experiment.scenario.viewers_schema import Viewers
    from twin.experiment.world.audience import Audience
    from twin.experiment.world.networks import Networks
    from twin.inputs.logs.log import PlayerLog
    from twin.saved.files import Files


@dataclass(frozen=True)
class ViewerModel:
    load: Callable[[Viewers, Path], Audience]  # from the `viewers` block, and the saved model's folder if it has one
    fit: Callable[[PlayerLog], Files] | None = None  # the saved model that stands in when `viewers.twins` names none
    # Adds to sessions' plans what the model needs to know of each. It gets a uniform draw for each, too.
    plan: Callable[[Records, Floats, Viewers, Networks], None] | None = None
    measures_engagement: bool = True
    quits: bool = True
    replays: bool = False  # the watch times of `demand.log`
    timelines: Literal["none", "sample", "all"] = "none"  # the sessions whose timeline it reads afterwards
    caveat: str | None = None


def built_in(viewers: Viewers) -> str:
    """The built-in population, as a result names it."""
    return f"the built-in synthetic population (preset {viewers.population.preset or 'clips'}), a demonstration"


def saved_paths(viewers: Viewers, folder: Path) -> tuple[Path, ...]:
    """The files of the user's own saved model, which are inputs of a run."""
    return tuple(sorted(folder.glob("*.json")) + sorted(folder.glob("*.parquet"))) if viewers.twins else ()
