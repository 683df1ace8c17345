"""A rule whose text stays the same, while what it reads changes, is not served from old results."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import twin
from tests.helpers import write
from twin.user_code.files import read_code

READ = "int(open('rung.txt').read())"
CHOOSE = "def choose(player, video, own):\n    return "
RULES = {
    "number": f"RUNG = {READ}\n{CHOOSE}RUNG",
    "tuple": f"RUNGS = ({READ}, 0)\n{CHOOSE}RUNGS[0]",
    "numpy": f"import numpy\nRUNG = numpy.int32({READ})\n{CHOOSE}RUNG",
    "neighbour": f"import part\n{CHOOSE}part.RUNG",
    "closure": f"def make(rung):\n    return lambda player, video, own: rung\nchoose = make({READ})",
    "state": f"import twin\n@twin.rule(state={{'rungs': [{READ}]}})\n{CHOOSE}own.rungs[0]",
    "package": f"from own_package.inner import pick\n{CHOOSE}pick()",
}


def prepare(kind, rung):
    """Python imports a package only once, so that is forgotten, as by a new process."""
    for name in ("own_package", "own_package.inner"):
        sys.modules.pop(name, None)
    write("mine.py", RULES[kind])
    write("rung.txt", str(rung))
    write("part.py", f"RUNG = {READ}")
    write("own_package/inner.py", f"import numba\n@numba.njit\ndef pick():\n    return {rung}" + "\n" * rung)
    return read_code("mine.py", Path(), "choose")


@pytest.mark.parametrize("kind", RULES)
def test_the_digest_follows_what_the_rule_reads(kind):
    first, changed, again = (prepare(kind, rung).reach.digest for rung in (1, 2, 1))
    assert first == again != changed


def test_such_a_change_runs_again_and_is_named(caplog):
    scenario = {"sessions": 5, "viewers": {"model": "none"}, "player": {"abr": "mine.py"}}
    for rung in (1, 2):
        prepare("tuple", rung)
        twin.run(scenario, out=f"run-{rung}")
    twin.compare("run-1", "run-2")
    assert "what a rule or policy read" in caplog.text
    with pytest.raises(twin.TwinError, match="a different run"):
        twin.run(scenario, out="run-1")


def test_the_digest_is_the_same_in_another_folder_and_another_process():
    text = (
        "import dataclasses, functools, numba, part\nfrom random import choice\n"
        "@dataclasses.dataclass\nclass Limits:\n    top: int = 2\n"
        "@numba.njit\ndef low(): return 0\n"
        "@functools.cache\ndef high(): return Limits().top\n"
        f"{CHOOSE}choice([low(), high(), *(rung for rung in part.RUNGS)])"
    )
    script = "from twin.user_code.files import *; print(read_code('mine.py', Path(), 'choose').reach.digest)"
    digests = set()
    for folder in ("a", "b"):
        write(f"{folder}/mine.py", text)
        write(f"{folder}/part.py", "with open(__file__) as file:\n    RUNGS = [1]")
        digests.add(subprocess.check_output([sys.executable, "-c", script], cwd=folder))
    assert len(digests) == 1


def test_a_worker_needs_neither_the_file_nor_its_neighbours():
    write("away/part.py", "RUNG = 3")
    write("away/mine.py", f"import part\n{CHOOSE}part.RUNG")
    sent = pickle.dumps(read_code("away/mine.py", Path(), "choose"))
    shutil.rmtree("away")
    assert pickle.loads(sent).named(None, None, None) == 3
