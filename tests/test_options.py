"""Advice names an option as its reader would write it. Elsewhere, tests read the command line's words."""

import ast
import inspect
import re
from pathlib import Path

import pytest
import typer

import twin
from tests.helpers import write
from twin.cli import app
from twin.cli.options import as_flag
from twin.options import as_python, worded

SOURCES = {path: path.read_text("utf-8") for path in Path(twin.__file__).parent.rglob("*.py")}


def test_python_is_told_of_arguments_that_work():
    write("log.csv", "id;size\na;950\nb;1.500")
    with worded(as_python):
        with pytest.raises(twin.TwinError, match=r"dialect=\{'decimal': 'point'\}") as refused:
            twin.cache("log.csv", "lru", columns={"object": "id"}, score_from="start")
        assert "--" not in str(refused.value)
        rows = twin.cache("log.csv", "lru", columns={"object": "id"}, score_from="start", dialect={"decimal": "point"})
    assert rows["bytes"][0] == 951.5


def test_every_option_that_advice_names_is_both_an_argument_and_a_flag():
    named = {name for text in SOURCES.values() for name in re.findall(r"(?<![\w.])option\(['\"](\w+)", text)}
    verbs = [getattr(twin, verb) for verb in ("fit", "forecast", "backtest")]
    functions = [twin.run, twin.emulate, twin.cache, twin.describe_traces, twin.compare, twin.explain, twin.export]
    functions += [getattr(verb, kind) for verb in verbs for kind in ("uploads", "views", "releases")]
    functions += [twin.fit.engagement, twin.backtest.engagement, twin.fit.service, twin.train]
    commands, flags = [typer.main.get_command(app)], set()
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        flags |= {flag for each in command.params for flag in each.opts}
    assert len(named) > 20
    assert named <= {name for function in functions for name in inspect.signature(function).parameters}
    assert {as_flag(name, None) for name in named} <= flags


def test_no_flag_is_named_below_the_command_line():
    other_programs = {"browser.py", "parts.py", "iperf.py"}
    texts = [
        node.value
        for path, text in SOURCES.items()
        if "cli" not in path.parts and path.name not in other_programs
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert [text for text in texts if re.search(r"(?<![-\w])--[a-z]", text)] == []
