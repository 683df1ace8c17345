"""Arrays that all of a rule's sessions read in place."""

from pathlib import Path

import numpy as np
import pytest

import twin
from tests.helpers import write
from twin.experiment.running.study import open_study

RULE = """import numpy as np, twin

@twin.rule(shared={{"weights": np.load("weights.npy"), "bias": 1}})
def choose(player, video, own, shared):
    {mode}
    {body}
"""
PICK = "return int(shared.weights[player.segment, 999]) + shared.bias"
SCENARIO = {"sessions": 3, "video": {"duration_s": 6}, "viewers": {"model": "none"}, "record": "segments"}
SCENARIO |= {"player": {"abr": "mine.py"}}
modes = pytest.mark.parametrize("mode", ["pass", "__import__('decimal')"], ids=["compiled", "interpreted"])


def prepare(rungs, body=PICK, mode="pass"):
    np.save("weights.npy", np.tile(np.resize(np.float32(rungs), (1000, 1)), 1000))
    write("mine.py", RULE.format(mode=mode, body=body))


@modes
def test_each_run_reads_the_values_of_its_day(mode, caplog):
    for rungs in ([0, 1, 2], [3, 1, 0]):
        prepare(rungs, mode=mode)
        assert twin.run(SCENARIO).segments["rung"].to_list() == [rung + 1 for rung in rungs] * 3
    assert ("runs interpreted" in caplog.text) == (mode != "pass")


def test_new_values_are_neither_compiled_nor_copied_for_a_session_nor_taken_for_the_old():
    found = []
    for rungs in ([0], [1]):
        prepare(rungs)
        study = open_study(SCENARIO, None)
        world = study.setups[0].world(study.audiences[0].behaviour, study.audiences[0].sensitivities)
        found.append((world.settings[0].rule, study.keys[0]))
        assert world.blank_memory.size < 100 < Path("weights.npy").stat().st_size
    (address, key), (same_address, other_key) = found
    assert address == same_address and key != other_key


@modes
@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("shared.weights[0, 0] += 1; return 0", "changed `shared`|read-only"),
        ("return int(shared.weights[0, 1000])", "IndexError"),
    ],
)
def test_they_cannot_be_changed_or_overrun(body, says, mode):
    prepare([0], body, mode)
    with pytest.raises(twin.TwinError, match=says):
        twin.run(SCENARIO)
