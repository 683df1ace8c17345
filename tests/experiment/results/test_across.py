"""Comparing saved runs."""

import twin
from tests.helpers import write, write_trace
from twin.cli import scenarios

SMALL = {"sessions": 200, "video": {"duration_s": 30}, "viewers": {"model": "none"}, "player": {"abr": "bola"}}
NETWORKS = {"fast": {"traces": ["constant-8"]}, "slow": {"traces": ["constant-1"]}}


def test_more_sessions_are_not_called_more_traffic(caplog):
    for name, keys in {"a": {}, "more": {"sessions": 400}, "again": {"replications": 2}}.items():
        twin.run(SMALL, keys, out=name)
    rows = twin.compare("a", "more", "again")
    assert rows.filter(metric="delivered_gb")["variant"].to_list() == ["again: bola"]
    assert len(rows.filter(metric="qoe_lin")) == 2
    assert "more and a play different numbers of sessions" in caplog.text


def test_a_new_rule_meets_the_baseline_of_its_own_network():
    for rule in ("bola", "bba"):
        twin.run(SMALL | {"sweep": {"network": NETWORKS, "player.abr": [rule]}}, out=rule)
    twin.run(SMALL | {"network": NETWORKS["slow"]}, out="alone")
    rows = twin.compare("bola", "bba", "alone").filter(metric="qoe_lin")
    assert rows["baseline"].to_list() == ["bola: fast/bola", "bola: slow/bola", "bola: slow/bola"]
    assert rows["paired"].all()


def test_traces_that_came_or_went_are_named(caplog):
    gone = write_trace([(5, 900, 20)], "traces/gone.csv")
    twin.run(SMALL, {"network.traces": ["traces"]}, out="a")
    gone.unlink()
    came = write_trace([(5, 2000, 20)], "traces/came.csv")
    twin.run(SMALL, {"network.traces": ["traces"]}, out="b")
    twin.compare("a", "b")
    assert f"it also reads {came.resolve()}; it does not read {gone.resolve()}" in caplog.text


def test_the_terminal_says_what_an_unknown_needs(capsys):
    for seed in (1, 2):
        twin.run(SMALL, {"seed": seed}, out=str(seed))
    scenarios.compare(["1", "2"])
    row = twin.compare("1", "2").filter(verdict="unknown").row(0, named=True)
    assert f"{row['needs']:,} {row['needs_unit']}" in capsys.readouterr().out


def test_a_rule_meets_itself_from_whatever_folder_it_was_named():
    for rung, folder in enumerate(("old", "new")):
        write(f"{folder}/mine.py", f"def choose(player, video, own): return {rung}")
    twin.run(SMALL | {"sweep": {"player.abr": ["bola", "old/mine.py", "new/mine.py"]}}, out="a")
    twin.run("a/scenario.yaml", out="again")
    alone = twin.run(SMALL, {"player.abr": "new/mine.py"}, out="alone")
    twin.run(alone.folder / "scenario.yaml", out="alone-again")
    rows = twin.compare("a", "again", "alone-again").filter(metric="qoe_lin")
    assert rows["baseline"].to_list() == ["a: bola", "a: old/mine.py", "a: new/mine.py", "a: new/mine.py"]
    assert set(rows["verdict"]) == {"tie"}


def test_a_rerun_keeps_its_variants_names():
    write("rules/mine.py", "def choose(player, video, own): return 0")
    twin.run(SMALL | {"sweep": {"player.abr": ["bola", "rules/mine.py"]}}, out="a")
    assert twin.run("a/scenario.yaml").summary["variant"].to_list() == ["bola", "rules/mine.py"]
