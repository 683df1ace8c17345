"""The `tune` block, checked. It needs nothing that a search does, so `twin check` stays quick."""

from typing import NamedTuple

from twin.experiment.running.study import Study
from twin.experiment.scenario.tune_schema import Tune
from twin.section import KeyedError
from twin.tuning.candidates import Candidates
from twin.tuning.goal import Goal, read_goal
from twin.tuning.space import Space


class Question(NamedTuple):
    settings: Tune
    goal: Goal
    space: Space


def read_question(study: Study) -> Question:
    """Any sweep is left aside. Users' rules and policies among the choices are compiled."""
    with study.source.locating():
        if (settings := study.shared.tune) is None:
            raise KeyedError("tune", "Nothing to search. Add this block; `twin init tune-ladder` writes one.")
        candidates = Candidates(study)
        space = Space(candidates, settings.ranges)  # first, since the profiles in it settle who watches
        question = Question(settings, read_goal(settings, candidates.untuned), space)
    for plugin in candidates.users_plugins.values():
        plugin.link()
    return question


def check_question(study: Study) -> None:
    """A block without ranges is a question for training alone."""
    assert study.shared.tune
    if study.shared.tune.ranges:
        read_question(study)
        return
    with study.source.locating():
        read_goal(study.shared.tune, Candidates(study).untuned)
