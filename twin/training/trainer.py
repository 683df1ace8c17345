"""From a scenario to a confirmed rule: tune the built-in rules, learn one, and play them all on unseen traces."""

import functools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from simulator.abr import learned
from simulator.arrays import Floats
from twin.experiment.judging.wording import cost_meaning
from twin.experiment.running.identity import digest
from twin.experiment.running.runner import Progress
from twin.experiment.running.study import Study
from twin.experiment.running.workers import workers_for
from twin.experiment.scenario.sweep import assign
from twin.experiment.world.weights import RULE_FILE, as_lists
from twin.saved.manifest import write_folder
from twin.training.aim import STAND_INS, aim_of, refuse_untrainable
from twin.training.answer import LEARNED, TUNED, confirmation_of, judge
from twin.training.learning import Budget, State, first_weights, learn
from twin.training.result import RULE, Training
from twin.training.rollouts import for_training
from twin.training.strangers import strangers
from twin.tuning.bench import Bench
from twin.tuning.candidates import UNTUNED, Values
from twin.tuning.goal import readings
from twin.tuning.journal import Journal
from twin.tuning.result import shown
from twin.tuning.tuner import Tuner

STEPS = 100  # of the progress bar
TUNING_STEPS = 10
TUNING_SHARE, SLOWEST_SEGMENT_S = 0.15, 4e-6  # of the CPU time, if every trial were as slow as `robust-mpc`
LEAST_LEARNING = 0.5  # of the CPU time, however long the tuning took


class Trainer:
    """Making one checks the question; `run` does the work."""

    def __init__(self, study: Study, budget: Budget, jobs: int | None, scheduler: str | None) -> None:
        self.tuner, self.budget, self.scheduler = Tuner(study, jobs), budget, scheduler
        self.candidates, self.goal = self.tuner.candidates, self.tuner.goal
        self.fingerprint = digest(self.tuner.fingerprint, budget)
        with study.source.locating():
            refuse_untrainable(self.goal, self.candidates.untuned)

    def run(self, journal: Journal, progress: Progress) -> Training:
        began_s, tuner = time.process_time(), self.tuner
        whole = Bench(tuner.study, self.candidates.untuned, tuner.searched, tuner.jobs)
        tuner.goal = aim_of(self.goal, functools.cache(lambda: readings(whole.play([]))[UNTUNED].own))
        segments = TUNING_SHARE * self.budget.cpu_s / tuner.settings.trials / SLOWEST_SEGMENT_S
        tuner.adapt = functools.partial(for_training, segments=segments)
        tuning = tuner.run(journal, lambda done, total: progress(TUNING_STEPS * done // total, STEPS))
        tuned: Values = next(iter(tuning.values.values()), {})
        # The rule learns with whatever else was tuned, so that only the rules differ.
        others = {key: value for key, value in tuned.items() if ".abr" not in key}
        left_s = max(self.budget.cpu_s - (time.process_time() - began_s), LEAST_LEARNING * self.budget.cpu_s)
        with tempfile.TemporaryDirectory() as scratch:
            first = others | _rule(first_weights(0), Path(scratch, "first"))
            state = self._learn(first, self.budget._replace(cpu_s=left_s), journal, progress)
            values = others | _rule(np.array(state.best), Path(scratch, "best"))
            baseline, *picks = self.candidates.as_sweep(({TUNED: tuned} if tuned else {}) | {LEARNED: values})
            scenario = self.candidates.scenario_of(values)
            result = Bench(tuner.study, baseline, tuner.held, tuner.jobs).play(picks, pairs="all")
        assign(scenario, "player.abr", {"name": "learned", "model": "."})
        rival = ", ".join(f"{key.removeprefix('player.').removeprefix('abr.')} {shown(tuned[key])}" for key in tuned)
        outcome, answer = judge(self.goal, result, rival.removeprefix("abr "), tuner.unseen)
        notes = [note for note in tuning.notes if "trial " not in note] + result.notes  # no trial is shown
        notes += [
            f"Training aimed at `{STAND_INS[name]}` in place of `{name}`, which the confirmation measures."
            for name in self.goal.metrics
            if name in STAND_INS
        ]
        learning = f"{state.rounds:,} rounds in {state.spent_s:.0f} CPU-s on {len(tuner.searched.traces)} traces"
        return Training(
            name=tuning.name,
            outcome=outcome,
            answer=answer,
            notes=list(dict.fromkeys(notes)),
            basis={"learning": learning} | tuning.basis,
            confirmation=confirmation_of(result),
            learning=pl.DataFrame(state.curve),
            tuning=tuning,
            weights=as_lists(np.array(state.best).view(learned.WEIGHTS)),
            scenario=scenario,
            cost=cost_meaning(result.about["cost"]),
        )

    def _learn(self, values: Values, budget: Budget, journal: Journal, progress: Progress) -> State:
        tuner = self.tuner
        bench = Bench(tuner.study, self.candidates.untuned, tuner.searched, tuner.jobs, tuner.adapt)

        def learnt(share: float) -> None:
            progress(TUNING_STEPS + int((STEPS - TUNING_STEPS) * share), STEPS)

        pupil = self.candidates.setup(LEARNED, values)
        untuned, *pupils = bench.placed([pupil, *strangers(self.candidates, pupil, values)])
        audiences = replace(tuner.study, setups=[untuned, pupils[0]]).audiences
        jobs = [(untuned, audiences[0]), *((each, audiences[1]) for each in pupils)]
        with workers_for(jobs, tuner.jobs, self.scheduler) as workers:
            return learn(tuner.goal, workers, len(pupils) - 1, tuner.searched.seed, budget, journal, learnt)


def _rule(weights: Floats, folder: Path) -> Values:
    """The keys that play these weights, from a new folder."""
    folder.mkdir()
    write_folder(folder, RULE.name, {RULE_FILE: {"weights": as_lists(weights.view(learned.WEIGHTS))}})
    return {"player.abr": {"name": "learned", "model": str(folder)}}
