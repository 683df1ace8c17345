"""Models of the built-in population, fitted once and kept beside the compiled code."""

import hashlib
import logging
import shutil
from pathlib import Path

from polars.exceptions import PolarsError

from simulator.errors import TwinError
from simulator.jit import cache_folder
from simulator.locks import made_and_locked
from twin.experiment.scenario.viewers_schema import Viewers
from twin.saved.files import Files
from twin.saved.manifest import is_whole, write_folder
from twin.section import blame
from twin.version import source_digest

log = logging.getLogger("twin")


def fitted_folder(viewers: Viewers) -> Path:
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
                    write_folder(folder, "model", _fit(viewers))
    except (OSError, PolarsError) as error:
        raise TwinError(
            f"{folder.parent}: cannot be written ({getattr(error, 'strerror', None) or error}). "
            "Set TWIN_CACHE_DIR to a folder that you may write in, and that has room."
        ) from None
    return folder


def _fit(viewers: Viewers) -> Files:
    from twin.experiment.world.trial import log_population

    trial = log_population(viewers.population, viewers.count)
    if viewers.model == "digitwise":
        from twin.engagement.digitwise import Options, fit_digitwise

        # With any selection, only playing time and length survive, and every playback gets one score.
        return fit_digitwise(next(trial.batches()), options=Options(threshold=0)).files()
    from twin.engagement.fit import fit_twins

    return fit_twins(trial).files()
