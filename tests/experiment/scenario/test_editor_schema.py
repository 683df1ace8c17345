from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from twin.experiment.scenario.editor_schema import editor_schema

SCENARIOS = sorted((Path(__file__).parents[3] / "scenarios").glob("*.yaml"))
EDITOR = Draft202012Validator(editor_schema())


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_an_editor_accepts_the_bundled_scenarios(path):
    EDITOR.validate(YAML(typ="safe").load(path))


def test_an_editor_accepts_short_forms():
    EDITOR.validate({"player": {"abr": "bola"}, "network": {"traces": "lte"}, "video": {"files": "a.mpd"}})


@pytest.mark.parametrize("scenario", [{"player": {"bufer_s": 3}}, {"sessions": "many"}, {"cdn": {"edges": 0}}])
def test_an_editor_marks_mistakes(scenario):
    assert not EDITOR.is_valid(scenario)
