"""Opening a model or a result runs no code, and a damaged one gives a message."""

import pickle
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import twin
from tests.helpers import write
from tests.safety.samples import FORMAT_1
from twin.engagement.digitwise import load_digitwise
from twin.engagement.model import load_twins
from twin.engagement.shares import load_shares

COPY, MARK = Path("copy"), Path("ran")
RULE = f"open('{MARK}', 'w').close()\ndef choose(player, video, own):\n    return 0\n"


class Marker:
    def __reduce__(self):
        return Path.touch, (MARK,)


def forecasting(kind):
    return lambda models: twin.forecast(kind, models / f"synthetic-{kind}.csv", model=COPY)


# By folder: the files that are read, and what reads them.
LOADERS = [
    ("run", ["*.json", "*.yaml", "*.parquet", "summary.csv", "comparison.csv"], lambda _: twin.load(COPY)),
    ("engagement", ["model.json", "viewers.parquet", "errors.parquet"], lambda _: load_twins(COPY)),
    ("engagement", ["shares*"], lambda _: load_shares(COPY)),
    ("engagement-events", ["digitwise*"], lambda _: load_digitwise(COPY)),
    ("uploads-hawkes", ["*.json", "*.parquet"], forecasting("uploads")),
    ("views-xgboost", ["*"], forecasting("views")),
    ("releases-hybrid", ["*"], forecasting("releases")),
]


@pytest.mark.parametrize(("name", "patterns", "load"), LOADERS)
def test_a_replaced_or_cut_file_is_refused_and_not_run(models, name, patterns, load):
    shutil.copytree((FORMAT_1 if name == "run" else models) / name, COPY)
    load(models)
    for path in [path for pattern in patterns for path in COPY.glob(pattern)]:
        whole = path.read_bytes()
        cut = [whole[: len(whole) // 2]] * (path.suffix not in (".csv", ".yaml"))  # which may still be valid
        for content in (b"", pickle.dumps(Marker()), b"[" * 2000, *cut):
            path.write_bytes(content)
            with pytest.raises(twin.TwinError, match=COPY.name):
                load(models)
        path.write_bytes(whole)
    assert not MARK.exists()


def test_the_rule_that_a_result_names_runs_only_when_its_scenario_does():
    shutil.copytree(FORMAT_1 / "run", COPY)
    write(COPY / "rule.py", RULE)
    saved = write(COPY / "scenario.yaml", (COPY / "scenario.yaml").read_text().replace("bola", "rule.py"))
    twin.load(COPY)._repr_html_()
    twin.compare(COPY, FORMAT_1 / "run")
    assert not MARK.exists()
    with suppress(twin.TwinError):
        twin.check(saved)
    assert MARK.exists()


def test_a_scenario_does_not_run_the_files_beside_it():
    for name in ("bola.py", "rule.py", "numpy.py"):
        write(f"study/{name}", RULE)
    twin.run(write("study/plain.yaml", "sessions: 1\nplayer: {abr: bola}"), out=False)
    assert not MARK.exists()
