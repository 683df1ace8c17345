"""Finds a rule or a policy by name, and checks the parameters given to it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simulator.abr import RULES
from simulator.abr.rule import Rule, link_built_in
from simulator.cdn import POLICIES
from simulator.parameters import Parameter
from twin.experiment.schema import Choice
from twin.section import KeyedError, blame, nearest
from twin.user_code import UserCode, read_code
from twin.user_rules import link_user_rule, load_user_rule


@dataclass(frozen=True)
class ChosenRule:
    """It holds no code objects, so it can be sent to another process."""

    name: str
    parameters: dict[str, Any]  # all of them
    code: UserCode | None = None

    @property
    def rule(self) -> Rule:
        return load_user_rule(self.code) if self.code else RULES[self.name]

    def link(self) -> int:
        return link_user_rule(self.code).address if self.code else link_built_in(self.name, self.rule)

    @property
    def interpreted(self) -> bool:
        return self.code is not None and link_user_rule(self.code).interpreted

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """What goes wrong while a user's rule plays is the rule's doing."""
        try:
            yield
        except Exception as error:
            if self.code is None or isinstance(error, MemoryError):
                raise
            raise self.code.explain(error) from None


def choose_rule(choice: Choice, folder: Path) -> ChosenRule:
    code = None
    with blame("player", "abr"):
        if ".py" in choice.name:
            code = read_code(choice.name, folder, "choose")
        elif choice.name not in RULES:
            raise KeyedError("player.abr", f"No rule is named {choice.name!r}. {nearest(choice.name, RULES)}")
        declared = ChosenRule(choice.name, {}, code).rule.parameters
    return ChosenRule(choice.name, _parameters(choice, declared, "player.abr"), code)


def choose_policy(choice: Choice) -> Choice:
    if choice.name not in POLICIES:
        raise KeyedError("cdn.policy", f"No policy is named {choice.name!r}. {nearest(choice.name, POLICIES)}")
    return Choice(name=choice.name, **_parameters(choice, POLICIES[choice.name].parameters, "cdn.policy"))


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
