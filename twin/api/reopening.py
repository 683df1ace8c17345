"""The scenario behind a saved folder, opened again so that one of its variants can be played or exported."""

from pathlib import Path

from simulator.errors import TwinError
from twin.experiment.judging.wording import listed
from twin.experiment.results.saving import load
from twin.experiment.running.study import ScenarioLike, Study, open_study
from twin.experiment.world.setup import Setup
from twin.experiment.world.weights import RULE_FILE
from twin.options import option
from twin.section import nearest
from twin.training.result import SCENARIO
from twin.tuning.saving import ABOUT, WINNER


def reopen(source: ScenarioLike) -> Study:
    """The study of a results folder, of a tuning's winner, of a trained rule, or of a scenario."""
    if not (isinstance(source, str | Path) and (folder := Path(source)).is_dir()):
        return open_study(source, None)
    if (folder / RULE_FILE).exists():
        return open_study(folder / SCENARIO, None)
    if not (folder / ABOUT).exists():
        return open_study(load(folder).scenario, None)
    if not (folder / WINNER).exists():
        raise TwinError(f"{folder}: no trial held up, so it has no winner. Name one of its trial-N.yaml to use that.")
    return open_study(folder / WINNER, None)


def chosen_variant(study: Study, name: str | None) -> Setup:
    setups = {setup.variant.name: setup for setup in study.setups}
    if name is None and len(setups) > 1:
        raise TwinError(
            f"There are {len(setups)} variants: {listed(list(setups))}. Choose one with {option('variant')}."
        )
    if name is not None and name not in setups:
        raise TwinError(f"{option('variant', name)}: not known. {nearest(name, setups, offer=len(setups) <= 20)}")
    return study.setups[0] if name is None else setups[name]
