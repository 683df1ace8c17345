"""Hostile input is refused in a process with little memory and time."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter

import twin
from tests.helpers import write
from tests.safety.samples import MPD

# A refusal needs a small part of either cap, and accepting any of these inputs far more.
CAPPED = """import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from twin.cli import main
main()
"""
ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1"}  # their stacks count as data
DOUBLING = ", ".join(["&a0 [x, x]", *(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(40))])
ENTITIES = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))


def packed(name):
    """2 GiB of empty lines."""
    Path(name).write_bytes(gzip.compress(b"\n" * 2**22) * 2**9)
    return name


def naming(section, key, path):
    return write("scenario.yaml", f"{section}: {{{key}: [{path}]}}")


def manifest(text):
    return naming("video", "files", write("video.mpd", text))


def far_cell():
    with xlsxwriter.Workbook("trace.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "duration_s")
        sheet.write("XFD1048576", "stray")
    return naming("network", "traces", "trace.xlsx")


def scenario(text):
    return lambda: write("scenario.yaml", text)


CASES = {
    "a packed scenario": (lambda: packed("scenario.yaml.gz"), "larger than the limit"),
    "a packed manifest": (lambda: naming("video", "files", packed("video.mpd.gz")), "limit of 64 MiB"),
    "a far cell": (far_cell, "50,000,000 cells"),
    "aliases in a key": (scenario(f"? [{DOUBLING}]\n: 1"), "a key is a list"),
    "aliases of a long text": (scenario(f"sweep: {{seed: [[&a {'x' * 200_000}{', *a' * 9000}]]}}"), "aliases"),
    "entities": (lambda: manifest(f'<!DOCTYPE MPD [<!ENTITY e0 "x">{ENTITIES}]><MPD>&e40;</MPD>'), "entities"),
    "deep XML": (lambda: manifest(MPD.format("<a>" * 100_000)), "100 deep"),
    "a sweep": (scenario(f"sweep: {{seed: &a {list(range(1, 2001))}, sessions: *a, player.buffer_s: *a}}"), "variants"),
    "views": (scenario("demand: {views_per_day: 1e12}"), "100,000,000,000 views"),
    "uploads": (scenario("demand: {genres: {news: {uploads_per_day: 1e12}}}"), "5,000,000 uploads"),
    "segments": (scenario("sessions: 1000000000\nreplications: 10000"), "1,000,000,000,000 segments"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the process as Linux does")
@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_under_the_caps(case, monkeypatch):
    make, says = CASES[case]
    for name, value in ONE_THREAD.items():
        monkeypatch.setenv(name, value)
    done = subprocess.run([sys.executable, "-c", CAPPED, "run", make()], capture_output=True, text=True, check=False)
    assert done.returncode == 2 and says in done.stderr, done.stderr[-500:]
    assert not Path("results").exists()


def test_a_population_too_large_to_log_is_refused():
    with pytest.raises(twin.TwinError, match="4,000,000 at most"):
        twin.check({"viewers": {"count": 20_000, "population": {"logged_sessions": 10_000}}})
