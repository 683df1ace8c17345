"""The values that one key may take."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from simulator.errors import TwinError
from twin.experiment.scenario.cdn_schema import capacity_bytes
from twin.section import nearest

if TYPE_CHECKING:
    from optuna import Trial

LADDER, KEPT_RUNGS = "video.ladder_kbps", "video.rungs"
WORDS = ("min", "max", "step", "log", "rungs", "keep")
MAX_RUNGS = 20
DIGITS = 3  # of a span's width; finer values only look precise
NEAR_END = 0.05  # of a span's width
NARROWEST_GAP = 0.1  # between two rungs, against the widest, on a logarithmic scale


@dataclass(frozen=True)
class Choices:
    values: list[Any]

    @property
    def extremes(self) -> list[Any]:
        return self.values

    def draw(self, trial: "Trial", name: str) -> Any:
        return self.values[trial.suggest_categorical(name, range(len(self.values)))]


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    step: float | None
    log: bool
    unit: str  # "%", "GB" or none
    whole: bool = False

    @property
    def extremes(self) -> list[Any]:
        inner = [self.low + self.step] if self.step else []
        return [self._written(value) for value in (self.low, *inner, self.high)]

    def draw(self, trial: "Trial", name: str) -> Any:
        if self.step:
            steps = math.floor((self.high - self.low) / self.step + 1e-9)
            return self._written(self.low + self.step * trial.suggest_int(name, 0, steps))
        if self.whole:
            return trial.suggest_int(name, int(self.low), int(self.high), log=self.log)
        value = trial.suggest_float(name, self.low, self.high, log=self.log)
        width = min(value, self.high - self.low) if self.log else self.high - self.low
        return self._written(min(max(round(value, DIGITS - 1 - math.floor(math.log10(width))), self.low), self.high))

    def _written(self, value: float) -> Any:
        value = float(f"{value:.12g}")
        number = int(value) if value.is_integer() else value
        return f"{number}{self.unit}" if self.unit else number


@dataclass(frozen=True)
class Rungs:
    """A range, or a fixed bitrate, for each rung."""

    rungs: list[Choices | Span]

    @property
    def extremes(self) -> list[Any]:
        return [[kbps] for rung in self.rungs for kbps in rung.extremes]

    def draw(self, trial: "Trial", name: str) -> Any:
        return [rung.draw(trial, f"{name}[{index}]") for index, rung in enumerate(self.rungs)]


@dataclass(frozen=True)
class Ladder:
    """A range of ladders: so many rungs between two bitrates.

    The gaps are drawn, not the rungs, so that every draw rises.
    """

    count: int
    low: float
    high: float

    @property
    def extremes(self) -> list[Any]:
        return [[self.low, self.high]]

    def draw(self, trial: "Trial", name: str) -> Any:
        gaps = [
            trial.suggest_float(f"{name}[{index}]", NARROWEST_GAP if 0 < index < self.count else 0, 1)
            for index in range(self.count + 1)
        ]
        *heights, total = itertools.accumulate(gaps)
        ladder = (self.low * (self.high / self.low) ** (height / total) for height in heights)
        return [min(max(round(kbps), self.low), self.high) for kbps in ladder]


@dataclass(frozen=True)
class Subset:
    """Some of a ladder's rungs. Each rung's merit is drawn and the best are kept, so that the search learns by rung."""

    counts: list[int]
    rungs: int

    @property
    def extremes(self) -> list[Any]:
        return [list(range(min(self.counts))), list(range(self.rungs - max(self.counts), self.rungs))]

    def draw(self, trial: "Trial", name: str) -> Any:
        merits = [trial.suggest_float(f"{name}[{rung}]", 0, 1) for rung in range(self.rungs)]
        return sorted(sorted(range(self.rungs), key=merits.__getitem__)[-Choices(self.counts).draw(trial, name) :])


Range: TypeAlias = Choices | Span | Rungs | Ladder | Subset


def end_of(allowed: Range, value: Any) -> str:
    """The end of a range of numbers at which a value lies: "lower", "upper" or none."""
    if isinstance(allowed, Span):
        scaled = math.log if allowed.log else float
        low, high, own = map(scaled, (allowed.low, allowed.high, float(str(value).removesuffix(allowed.unit))))
        place = (own - low) / (high - low)
        return "lower" if place <= NEAR_END else "upper" if place >= 1 - NEAR_END else ""
    numbers = allowed.values if isinstance(allowed, Choices) else []
    if len(numbers) < 3 or any(type(each) not in (int, float) for each in numbers):
        return ""
    return {min(numbers): "lower", max(numbers): "upper"}.get(value, "")


def parse_subset(given: dict[str, Any], rungs: int) -> Subset:
    _refuse_others(given, ("keep",))
    counts = given["keep"] if isinstance(given["keep"], list) else [given["keep"]]
    if not counts or any(type(count) is not int or not 0 < count <= rungs for count in counts):
        raise TwinError(f"The ladder has {rungs} rungs. Make `keep` a number of them, or a list of such numbers.")
    return Subset(counts, rungs)


def parse_range(key: str, given: Any, takes: Callable[[float], bool]) -> Range:
    """`takes` says whether the key accepts a value, which tells whole numbers from others."""
    if isinstance(given, list) and given:
        return Choices(given)
    if not isinstance(given, dict) or not given:
        raise TwinError("Give a list of choices, or a range such as `{min: 10, max: 60}`.")
    if key != LADDER:
        return _span(given, takes)
    _refuse_others(given, ("rungs",) if isinstance(given.get("rungs"), list) else ("rungs", "min", "max"))
    rungs = given.get("rungs")
    if isinstance(rungs, list) and 0 < len(rungs) <= MAX_RUNGS:
        return Rungs([_span(rung, lambda _: False) if isinstance(rung, dict) else Choices([rung]) for rung in rungs])
    if type(rungs) is not int or not 0 < rungs <= MAX_RUNGS:
        raise TwinError(f"Give `rungs`: a number from 1 to {MAX_RUNGS} with `min` and `max`, or a range for each.")
    span = _span({word: value for word, value in given.items() if word != "rungs"}, takes=lambda _: True)
    if span.unit or span.low <= 0:
        raise TwinError("Give `min` and `max` in kbit/s, as plain numbers above zero.")
    return Ladder(rungs, *span.extremes)


def _span(given: dict[str, Any], takes: Callable[[float], bool]) -> Span:
    _refuse_others(given, ("min", "max", "step", "log"))
    if "min" not in given or "max" not in given:
        raise TwinError("A range needs both `min` and `max`.")
    amounts = {word: _amount(word, given[word]) for word in ("min", "max", "step") if word in given}
    (low, unit), (high, _), log = amounts["min"], amounts["max"], given.get("log", False)
    step = amounts["step"][0] if "step" in amounts else None
    if any(other != unit for _, other in amounts.values()):
        raise TwinError("Its values are of different kinds. Make them all numbers, all shares or all sizes.")
    if not 0 < high - low < math.inf:
        raise TwinError("Make `min` lower than `max`. To fix a value, set it outside `tune`.")
    if step is not None and not 0 < step <= high - low + 1e-9:
        raise TwinError("Make `step` above zero, and no wider than the range.")
    if not isinstance(log, bool) or (log and (step or low <= 0)):
        raise TwinError("`log` is true or false. It needs `min` above zero, and no `step`.")
    return Span(
        low, high, step, log, unit, not unit and low.is_integer() and high.is_integer() and not takes(low + 0.5)
    )


def _amount(word: str, value: Any) -> tuple[float, str]:
    if type(value) in (int, float) and abs(value) < 2**63:
        return float(value), ""
    text = str(value).strip()
    try:
        if text.endswith("%"):
            return capacity_bytes(text, 100), "%"
        if text.endswith(("b", "B")):
            return capacity_bytes(text, 0) / 1e9, "GB"
    except ValueError:
        pass
    raise TwinError(f"`{word}` is {text[:60]!r}. Give a number, a share such as 5%, or a size such as 40GB.")


def _refuse_others(given: dict[str, Any], words: tuple[str, ...]) -> None:
    for word in given:
        if word not in words:
            raise TwinError(f"This range has no `{word}`. {nearest(str(word), words)}")
