"""Interrupted runs, reused variants, saved runs compared, and a real cluster."""

import logging
import socket
import subprocess
import sys
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import twin
from tests.helpers import SERVICE, write, write_trace
from twin.experiment.results import checkpoints
from twin.experiment.running import runner, workers

SCENARIO = """
sessions: 300
viewers: {model: population}
network: {traces: [a.csv, 3g]}
sweep:
  player.abr: [throughput, bola, mine.py]
"""


@pytest.fixture
def played(monkeypatch):
    """The variants that get simulated."""
    write("s.yaml", SCENARIO)
    write_trace([(5, 900, 20), (5, 4000, 20)], "a.csv")
    write("mine.py", "from part import RUNG\ndef choose(player, video, own):\n    return RUNG\n")
    write("part.py", "RUNG = 1\n")
    names, play = [], runner.play_piece
    monkeypatch.setattr(
        runner, "play_piece", lambda job, piece: (names.append(job[0].variant.name), play(job, piece))[1]
    )
    return names


def assert_same(one, other):
    for table in ("summary", "comparison", "breakdown", "sessions", "distributions"):
        assert_frame_equal(getattr(one, table), getattr(other, table), check_exact=True)


def test_a_longer_sweep_runs_only_its_new_variants(played):
    twin.run("s.yaml", out="out")
    played.clear()
    longer = {"sweep.player.abr": ["bba", "throughput", "bola", "mine.py"]}
    result = twin.run("s.yaml", longer, out="out")
    assert played == ["bba"]
    assert_same(result, twin.run("s.yaml", longer, out=False))
    assert sorted(path.name for path in Path().iterdir() if path.is_dir()) == ["out"]


@pytest.mark.parametrize(("change", "again"), [("trace", 3), ("rule", 1), ("version", 3), ("nothing", 0)])
def test_what_has_changed_is_never_served_from_old_results(played, monkeypatch, change, again):
    twin.run("s.yaml")
    played.clear()
    if change == "trace":
        write_trace([(5, 901, 20), (5, 4000, 20)], "a.csv")
    elif change == "rule":
        write("part.py", "RUNG = 2\n")
    elif change == "version":
        monkeypatch.setattr("twin.experiment.running.identity.versions", lambda: {"source": "another"})
    assert twin.run("s.yaml").folder.name == ("s-2" if again else "s")
    assert len(played) == again


@pytest.mark.parametrize(
    ("trouble", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "full"), twin.TwinError)]
)
def test_an_interrupted_run_resumes(played, monkeypatch, trouble, raised):
    finish = checkpoints.DiskCheckpoints.finish

    def fail_at_the_last(self, variant):
        if variant.name == "mine.py":
            raise trouble
        finish(self, variant)

    with monkeypatch.context() as patch, pytest.raises(raised):
        patch.setattr(checkpoints.DiskCheckpoints, "finish", fail_at_the_last)
        twin.run("s.yaml")
    assert not Path("results/s").exists()
    played.clear()
    resumed = twin.run("s.yaml")
    assert played == ["mine.py"]
    assert_same(resumed, twin.run("s.yaml", out=False))


def test_a_damaged_variant_of_an_interrupted_run_is_run_again(played):
    def stop_at_the_last(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        twin.run("s.yaml", progress=stop_at_the_last)
    next(Path("results").rglob("*.arrow")).write_bytes(b"")
    played.clear()
    resumed = twin.run("s.yaml")
    assert len(played) == 2
    assert_same(resumed, twin.run("s.yaml", out=False))


def overtaken_by(**other):
    """A progress hook, in which another run starts and ends."""
    return lambda done, total: done == total and twin.run("s.yaml", **other)


def test_two_runs_at_once_keep_both_results(played):
    slower = twin.run("s.yaml", progress=overtaken_by(overrides={"seed": 1}))
    assert slower.folder == Path("results/s-2")
    assert {path.name: twin.load(path).scenario["seed"] for path in Path("results").iterdir()} == {"s": 1, "s-2": 7}


def test_the_same_run_twice_at_once_shares_its_folder(played):
    slower = twin.run("s.yaml", out="results/out", progress=overtaken_by(out="results/out"))
    assert [path.name for path in Path("results").iterdir()] == ["out"]
    assert_same(slower, twin.run("s.yaml", out=False))


def test_reused_variants_outlast_the_replacement_of_their_folder(played):
    twin.run("s.yaml", {"sweep.player.abr": ["throughput", "bola"]})
    slower = twin.run("s.yaml", progress=overtaken_by(overrides={"seed": 1}, replace=True))
    assert_same(slower, twin.run("s.yaml", out=False))


def test_a_killed_run_resumes(caplog):
    write("k.yaml", "sessions: 200\nplayer: {profile: sabre}\nsweep: {player.buffer_s: [10, 11, 12, 13]}")
    kill = "import os, twin\ntwin.run('k.yaml', jobs=1, progress=lambda done, _: done == 3 and os.kill(os.getpid(), 9))"
    assert subprocess.run([sys.executable, "-c", kill], check=False).returncode == -9
    with caplog.at_level(logging.INFO, "twin"):
        resumed = twin.run("k.yaml")
    assert "Reusing 2 of 4" in caplog.text
    assert_same(resumed, twin.run("k.yaml", out=False))
    assert [path.name for path in Path("results").iterdir()] == ["k"]


def test_ctrl_c_says_only_how_to_resume():
    write("k.yaml", "sessions: 20000\nplayer: {profile: sabre}\nsweep: {player.buffer_s: [10, 11, 12, 13, 14, 15]}")
    stop = "import twin\ndef stop(*_): raise KeyboardInterrupt\ntry: twin.run('k.yaml', jobs=2, progress=stop)\n"
    done = subprocess.run(
        [sys.executable, "-c", stop + "except KeyboardInterrupt: pass"], capture_output=True, check=True
    )
    assert done.stderr.decode().splitlines() == [
        "Interrupted. The variants that finished are kept, and the same command resumes."
    ]


def test_a_malformed_address_is_refused_before_a_client_is_made(monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it would hang as it closes"))
    with pytest.raises(twin.TwinError, match="Check the address"):
        twin.run({"sessions": 5, "viewers": {"model": "none"}}, scheduler="tpc://127.0.0.1:8786")


def test_saved_runs_compare_as_one_sweep_would(caplog):
    base = {"sessions": 500, "viewers": {"model": "population"}, "player": {"abr": "bola"}}
    for name, keys in {"a": {}, "b": {"player.buffer_s": 6}, "c": {"player.buffer_s": 6, "seed": 1}}.items():
        twin.run(base, keys, out=name)
    paired, unpaired = twin.compare("a", "b", "c").filter(metric="engagement").to_dicts()
    swept = twin.run(base | {"sweep": {"player": {"a": {}, "b": {"buffer_s": 6}}}}).comparison.row(0, named=True)
    assert [paired[key] for key in ("difference", "low", "high")] == pytest.approx(
        [swept[key] for key in ("difference", "low", "high")]
    )
    assert (paired["paired"], unpaired["paired"], unpaired["pairing_gain"]) == (True, False, None)
    assert unpaired["high"] - unpaired["low"] > 2 * (paired["high"] - paired["low"])
    assert "player.buffer_s: 18.0 -> 6.0" in caplog.text


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(command, cwd="/", stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_of_one_thread_runs_and_says_when_it_is_gone(played, monkeypatch):
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address, quiet = f"tcp://127.0.0.1:{port}", ("--dashboard-address", "127.0.0.1:0")
    scenario = {"sessions": 20, "viewers": {"model": "none"}, "sweep": {"seed": list(range(6))}}
    with (
        dask("scheduler", "--port", port, *quiet) as scheduler,
        dask("worker", address, "--nthreads", "1", "--no-nanny", *quiet) as worker,
    ):
        local = twin.run(scenario)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
        assert_same(twin.run(scenario, scheduler=address), local)
        training = scenario | {"sweep": {}, "tune": {"trials": 1, "ranges": {"player.abr": ["bola"]}}}
        remote, here = (twin.train(training, out=False, rounds=2, scheduler=each).weights for each in (address, None))
        assert remote == here
        monkeypatch.setattr(workers, "CONNECT_S", 3)
        with pytest.raises(twin.TwinError, match="has no workers"):
            twin.run(scenario, scheduler=address, progress=lambda *_: worker.kill())
        monkeypatch.setattr(workers, "wait", lambda *waiting: (scheduler.kill(), wait(*waiting))[1])
        with pytest.raises(twin.TwinError, match="has stopped"):
            twin.run(scenario, scheduler=address)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(played):
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address, worker = f"tcp://127.0.0.1:{port}", ("--nthreads", "1", "--no-nanny")
    scenario = SERVICE | {
        "network": {"traces": "a.csv"},
        "viewers": {"model": "twins"},
        "sweep": {"player.abr": ["bola", "mine.py"]},
    }
    with (
        dask("scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0"),
        dask("worker", address, *worker, "--dashboard-address", "127.0.0.1:0"),
        dask("worker", address, *worker, "--dashboard-address", "127.0.0.1:0") as doomed,
    ):
        local = twin.run(scenario)  # while the cluster starts
        played.clear()
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)

        def midway(done, total):
            if done == 3:
                doomed.kill()

        remote = twin.run(scenario, scheduler=address, progress=midway)
    assert not played
    assert_same(remote, local)
