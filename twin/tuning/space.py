"""All the ranges of a scenario, checked before any search."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from simulator.errors import TwinError
from twin.experiment.scenario.fleet import device_and_key
from twin.experiment.scenario.sweep import CONDITIONS, RUN_WIDE, is_choice
from twin.experiment.scenario.validation import all_keys
from twin.section import KeyedError, nearest
from twin.tuning.candidates import Candidates, Values
from twin.tuning.ranges import KEPT_RUNGS, LADDER, WORDS, Range, parse_range, parse_subset

if TYPE_CHECKING:
    from optuna import Trial


class Space:
    def __init__(self, candidates: Candidates, written: dict[str, Any]) -> None:
        self.candidates = candidates
        self.ranges: dict[str, Range] = {}
        self._extremes: list[Values] = []
        if not written:
            raise KeyedError("tune.ranges", "Name a key to search, such as `player.buffer_s: {min: 10, max: 60}`.")
        # A rule comes before its parameters.
        for key, given in sorted(dict(_dotted(written)).items(), key=lambda item: item[0].count(".")):
            try:
                self.ranges[key] = self._checked(key, given)
            except TwinError as error:
                problem = error.problem if isinstance(error, KeyedError) else str(error)
                raise KeyedError(f"tune.ranges.{key}", problem) from None
        candidates.span(self._extremes)

    def draw(self, trial: "Trial") -> Values:
        """A parameter is drawn only for a rule or policy that has it."""
        values: Values = {}
        for key, allowed in self.ranges.items():
            if self._applies(key, values):
                values[key] = allowed.draw(trial, key)
        return values

    def _applies(self, key: str, values: Values) -> bool:
        owner, _, name = key.rpartition(".")
        return not is_choice(owner) or name in self.candidates.parameters(owner, values)

    def _checked(self, key: str, given: Any) -> Range:
        self._refuse_unfit(key)
        owner = key.rpartition(".")[0]
        contexts: list[Values] = [{}]
        if is_choice(owner) and owner in self.ranges:
            contexts = [{owner: choice} for choice in self.ranges[owner].extremes]
        # Where none has the parameter, trying the first gives the message.
        contexts = [context for context in contexts if self._applies(key, context)] or contexts[:1]
        if key == KEPT_RUNGS and isinstance(given, dict) and given:
            allowed: Range = parse_subset(given, self.candidates.whole_ladder_rungs)
        else:
            allowed = parse_range(key, given, partial(self._takes, contexts[0], key))
        extremes = [context | {key: value} for context in contexts for value in allowed.extremes]
        for values in extremes:
            self.candidates.check(values)
        self._extremes += extremes
        return allowed

    def _takes(self, context: Values, key: str, value: float) -> bool:
        try:
            self.candidates.check(context | {key: value})
        except TwinError:
            return False
        return True

    def _refuse_unfit(self, key: str) -> None:
        key = device_and_key(key)[1]
        block = key.split(".")[0]
        if not is_choice(key.rpartition(".")[0]) and not key.startswith("viewers.devices.") and key not in all_keys():
            raise TwinError(f"Unknown key. {nearest(key, all_keys(), offer=False)}")
        fixed = (*RUN_WIDE, *CONDITIONS)
        is_ours = key == "network.slow_start" or (key.startswith("viewers.devices.") and key.endswith(".max_kbps"))
        if not is_ours and any(f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.") for name in fixed):
            raise TwinError("This can change the sessions or their scoring, which all trials share. Tune another key.")
        if key == LADDER and self.candidates.untuned.scenario.video.files:
            raise TwinError("`video.files` have the sizes of one ladder only. Tune `video.rungs`, or remove them.")
        if key == LADDER and self.candidates.untuned.scenario.video.vmaf:
            raise TwinError("`video.vmaf` scores one ladder only. Tune `video.rungs`, or remove the scores.")
        if getattr(self.candidates.untuned.scenario, block) is None:
            raise TwinError(f"The untuned scenario has no `{block}` to compare with. Add that block.")


def _dotted(written: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Keys may also be nested, as overrides leave them. A rule's parameter may be named `step` or `max`."""
    for name, given in written.items():
        if isinstance(given, dict) and given and (is_choice(f"{prefix}{name}") or not set(given) & set(WORDS)):
            yield from _dotted(given, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", given
