"""Finds a rule or a policy by name, and checks the parameters given to it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simulator.abr import RULES
from simulator.abr.rule import Rule, link_built_in
from simulator.arrays import Record, Records
from simulator.cdn import POLICIES
from simulator.cdn import policy as policies
from simulator.cdn.policy import Policy
from simulator.errors import TwinError
from simulator.parameters import Parameter
from twin.experiment.scenario.player_schema import RuleChoice
from twin.experiment.scenario.schema import Qoe
from twin.experiment.world.weights import Weights, load_weights
from twin.section import Choice, KeyedError, blame, nearest
from twin.user_code.files import UserCode, read_code
from twin.user_code.interpreting import interpreting, link_interpreter
from twin.user_code.policies import link_user_policy, load_user_policy
from twin.user_code.rules import guarding_shared, link_user_rule, load_user_rule

Reader = Callable[[str, Path, str], UserCode]  # `read_code`, or one that remembers


class SteeringMistake(TwinError):
    """In a user's steering function, whose line it names already."""


@dataclass(frozen=True)
class ChosenRule:
    """A rule and its parameters. It holds no code objects, so it can be sent to another process."""

    name: str
    parameters: dict[str, Any]  # all of them
    code: UserCode | None = None
    following: tuple[str, ...] = ()  # the parameters that were left to the run's QoE
    weights: Weights | None = None

    def planning_for(self, qoe: Qoe) -> "ChosenRule":
        return replace(self, parameters=self.parameters | {name: getattr(qoe, name) for name in self.following})

    @property
    def choice(self) -> RuleChoice:
        """The rule as a saved scenario has it: without the parameters that go on following its QoE."""
        fixed = {name: value for name, value in self.parameters.items() if name not in self.following}
        if self.weights:
            fixed[str(self.rule.weights_key)] = self.weights.written
        return RuleChoice(name=self.name, **fixed)

    def new_own(self) -> Record:
        address = {"shared_address": self.weights.values.ctypes.data} if self.weights else {}
        return self.rule.new_own(self.parameters | address)

    @property
    def rule(self) -> Rule:
        return load_user_rule(self.code) if self.code else RULES[self.name]

    def link(self) -> int:
        return (link_user_rule(self.code) or link_interpreter()) if self.code else link_built_in(self.name, self.rule)

    @property
    def interpreted(self) -> bool:
        return self.code is not None and link_user_rule(self.code) is None


@dataclass(frozen=True)
class ChosenPolicy:
    name: str
    parameters: dict[str, Any]
    code: UserCode | None = None

    @property
    def policy(self) -> Policy:
        return load_user_policy(self.code) if self.code else POLICIES[self.name]

    def link(self) -> int:
        return link_user_policy(self.code) if self.code else policies.link_built_in(self.name, self.policy)

    def new_stores(self, admission: str, capacities_bytes: Sequence[float], ttl_s: float | None = None) -> Records:
        return policies.new_stores(
            self.link(), self.policy.new_own(self.parameters), admission, capacities_bytes, ttl_s
        )


@contextmanager
def explaining(*plugins: ChosenRule | ChosenPolicy | None) -> Iterator[None]:
    """What goes wrong while users' code runs is its doing, and so is any state that a rule leaks between sessions."""
    try:
        with ExitStack() as playing:
            for plugin in plugins:
                if isinstance(plugin, ChosenRule) and plugin.code:
                    playing.enter_context(
                        interpreting(plugin.code) if plugin.interpreted else guarding_shared(plugin.rule)
                    )
            yield
    except Exception as error:
        codes = [plugin.code for plugin in plugins if plugin and plugin.code]
        if not codes or isinstance(error, MemoryError | SteeringMistake):
            raise
        raise TwinError(" Or: ".join(str(code.explain(error)) for code in codes)) from None


def choose_rule(choice: Choice, folder: Path, read: Reader = read_code) -> ChosenRule:
    with blame("player", "abr"):
        code = None if _is_built_in(choice, "rule", RULES) else read(choice.name, folder, "choose")
        rule = ChosenRule(choice.name, {}, code).rule
    declared, weights = rule.parameters, None
    if key := rule.weights_key:
        others = dict(choice.parameters)
        with blame("player", "abr", key):
            if not isinstance(written := others.pop(key, None), str | Path):
                raise TwinError(f"`{choice.name}` needs its weights. Write `{{name: {choice.name}, {key}: PATH}}`.")
            weights, choice = load_weights(choice.name, str(written), folder), Choice(name=choice.name, **others)
    following = tuple(name for name, about in declared.items() if about.follows_qoe and name not in choice.parameters)
    return ChosenRule(choice.name, _parameters(choice, declared, "player.abr"), code, following, weights)


def choose_policy(choice: Choice, folder: Path = Path(), read: Reader = read_code) -> ChosenPolicy:
    with blame("cdn", "policy"):
        code = None if _is_built_in(choice, "policy", POLICIES) else read(choice.name, folder, "priority")
        declared = ChosenPolicy(choice.name, {}, code).policy.parameters
    return ChosenPolicy(choice.name, _parameters(choice, declared, "cdn.policy"), code)


def _is_built_in(choice: Choice, kind: str, built_in: Mapping[str, Any]) -> bool:
    if choice.name not in built_in and ".py" not in choice.name:
        raise TwinError(f"No {kind} is named {choice.name!r}. {nearest(choice.name, built_in)}")
    return choice.name in built_in


def _parameters(choice: Choice, declared: Mapping[str, Parameter], key: str) -> dict[str, Any]:
    for name, value in choice.parameters.items():
        if name not in declared:
            fix = nearest(name, declared) if declared else "It takes none."
            raise KeyedError(f"{key}.{name}", f"`{choice.name}` has no such parameter. {fix}")
        if wanted := _objection(declared[name], value):
            raise KeyedError(f"{key}.{name}", f"{value!r} is not allowed. Make it {wanted}.")
    return {name: type(about.default)(choice.parameters.get(name, about.default)) for name, about in declared.items()}


def _objection(parameter: Parameter, value: Any) -> str | None:
    if isinstance(parameter.default, bool):
        return None if isinstance(value, bool) else "true or false"
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 2**63:
        return "a number"
    if isinstance(parameter.default, int) and value != int(value):
        return f"a whole number, like its default, {parameter.default}"
    if not parameter.low <= value <= parameter.high:
        return f"at least {parameter.low:g}" + (f" and at most {parameter.high:g}" if parameter.high < math.inf else "")
    return None
