from pathlib import Path

from twin.experiment.scenario.reference import reference

DOCS = Path(__file__).parents[1] / "docs"


def test_the_key_reference_is_current():
    assert (DOCS / "scenario-keys.md").read_text(encoding="utf-8") == reference() + "\n", "run `make docs`"
