import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.helpers import write, write_trace
from twin.experiment.scenario.source import bundled_scenarios
from twin.version import __version__

ROOT = Path(__file__).parents[2]


def twin(*arguments):
    return subprocess.run([sys.executable, "-m", "twin", *arguments], capture_output=True, text=True, check=False)


def test_the_quickstart_gives_verdicts_and_a_results_folder():
    done = twin("run", "quickstart")
    assert done.returncode == 0
    assert {"better", "worse", "trade-off"} <= set(done.stdout.split())
    assert "synthetic" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    written = {path.name for path in Path("results/quickstart").iterdir()}
    assert written == {
        "twin-manifest.json",
        "summary.csv",
        "comparison.csv",
        "breakdown.csv",
        *(f"{name}.parquet" for name in ("summary", "comparison", "breakdown")),
        *(
            f"{name}.parquet"
            for name in ("sessions", "variants", "distributions", "load", "links", "examples", "example_traces")
        ),
        "scenario.yaml",
        "run.json",
        "report.html",
    }


def test_init_check_and_run():
    assert twin("init").returncode == 0
    assert "3 variants" in twin("check", "scenario.yaml").stdout
    assert twin("init").returncode == 2
    done = twin("run", "scenario.yaml", "--json", "--set", "sessions=50", "--set", "player.abr={name: fixed, rung: 1}")
    assert [(row["sessions"], row["mean_bitrate_kbps"]) for row in json.loads(done.stdout)] == [
        (50, pytest.approx(600))
    ]


@pytest.mark.parametrize("name", bundled_scenarios())
def test_bundled_scenarios_are_valid(name):
    assert json.loads(twin("check", name, "--json").stdout)[0]["segments"] > 0


def test_a_failed_expectation_is_status_1():
    write(
        "gate.yaml",
        "sessions: 50\nplayer: {profile: sabre}\nexpect:\n  startup_s: {max: 0.001}\n  stall_ratio: {max: 90%}",
    )
    done = twin("run", "gate.yaml")
    assert (done.returncode, done.stderr.count("Expectation failed")) == (1, 1)
    assert "Expectation met: stall_ratio is at most 90 %." in done.stderr


def test_bad_input_is_status_2_and_one_line():
    write("bad.yaml", "seed: 1\nsesions: 5")
    done = twin("run", "bad.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "Error: bad.yaml, line 2: sesions: Unknown key. Did you mean `sessions`?\n"


def test_list_and_traces():
    names = {row["name"] for row in json.loads(twin("list", "--json").stdout)}
    assert {"bola", "predicted", "sabre", "lte", "quickstart"} <= names
    assert "rtt_ms=80" in twin("list").stdout
    write_trace([(1, 1000, 20), (3, 2000, 20)])
    assert json.loads(twin("traces", "trace.csv", "--json").stdout)[0]["mean_kbps"] == 1750
    assert "1,750" in twin("traces", "trace.csv").stdout


def test_check_loads_no_heavy_library():
    script = "import sys, twin; twin.check('quickstart'); print({'numba', 'xgboost', 'polars'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_wheel_holds_every_source_file():
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT],
        capture_output=True,
        check=True,
    )
    packed = set(zipfile.ZipFile(next(Path("dist").glob("*.whl"))).namelist())
    for folder, package in {
        "simulator": "simulator",
        "twin": "twin",
        "scenarios": "twin/scenarios",
        "traces": "twin/traces",
    }.items():
        sources = (path for path in (ROOT / folder).rglob("*.*") if path.suffix != ".pyc")
        assert {f"{package}/{path.relative_to(ROOT / folder).as_posix()}" for path in sources} <= packed


def test_the_version_is_printed():
    said = subprocess.check_output([sys.executable, "-m", "twin", "--version"], text=True)
    assert said == f"StreamTwin {__version__}\n"


def test_a_name_that_the_output_cannot_encode_is_escaped():
    Path("łódź.csv").write_text("duration_s,bandwidth_kbps\n1,800\n", encoding="utf-8")
    command = [sys.executable, "-m", "twin", "traces", "łódź.csv"]
    assert "\\u0142ód" in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="cp1252"
    )
