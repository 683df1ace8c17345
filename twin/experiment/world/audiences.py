"""Loads the `viewers` block. Models of the built-in population are fitted once, and kept beside the compiled code."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simulator.errors import TwinError
from simulator.jit import cache_folder
from simulator.locks import made_and_locked
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audience import Audience
from twin.experiment.world.loader import Loader
from twin.experiment.world.setup import Setup
from twin.experiment.world.viewers import MODELS
from twin.section import blame
from twin.version import source_digest

log = logging.getLogger("twin")


def audience_of(setup: Setup, folder: Path, loader: Loader) -> Audience:
    """A variant's viewers. This fits twins, if that is still to do."""
    viewers, duration_s = (
        setup.scenario.viewers,
        setup.catalogue.titles["duration_s"][: setup.catalogue.on_demand].mean(),
    )
    population = viewers.population.watching(duration_s, live=bool(setup.scenario.live))
    return loader.once(load_audience, viewers.model_copy(update={"population": population}), folder)


def load_audience(viewers: Viewers, folder: Path) -> Audience:
    model = MODELS[viewers.model or ""]
    if model.fit:
        folder = folder / Path(viewers.twins).expanduser() if viewers.twins else _fitted_folder(viewers, model.fit)
    with blame("viewers", "twins"):
        return model.load(viewers, folder)


def _fitted_folder(viewers: Viewers, fit: Callable[..., Any]) -> Path:
    from polars.exceptions import PolarsError

    from twin.experiment.world.trial import log_population
    from twin.saved.manifest import is_whole, write_folder

    identity = f"{source_digest()} {viewers.model_dump_json(include={'count', 'population'})}"
    folder = cache_folder() / f"{viewers.model}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    if is_whole(folder):
        return folder
    try:
        with made_and_locked(folder):
            if not is_whole(folder):  # unless another run fitted it while this one waited
                log.info(
                    "Fitting %s to %s synthetic viewers; later runs reuse the fit.", viewers.model, f"{viewers.count:,}"
                )
                for path in folder.iterdir():
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        path.unlink()
                with blame("viewers", "count"):
                    write_folder(folder, "model", fit(log_population(viewers.population, viewers.count)))
    except (OSError, PolarsError) as error:
        raise TwinError(
            f"{folder.parent}: cannot be written ({getattr(error, 'strerror', None) or error}). "
            "Set TWIN_CACHE_DIR to a folder that you may write in, and that has room."
        ) from None
    return folder
