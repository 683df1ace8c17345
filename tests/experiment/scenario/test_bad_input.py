import re
from pathlib import Path

import pytest

import twin
from tests.helpers import write, write_trace
from twin.section import nearest

BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("seed: 1\nplayer:\n  bufer_s: 3", 3, "Did you mean `buffer_s`"),
        ("abr: bola", 1, "Did you mean `player.abr`"),
        ("player.abr: bola", 1, "Write a dotted key as nested blocks"),
        ("viewers: {devices: {web: {colour: red}}}", 1, "Use one of: share, max_kbps, player"),
        ("viewers: {share: 1}", 1, "Did you mean `viewers.devices.NAME.share`?"),
        ("cdn: {day: 1}", 1, "or `cdn.outages[].day` or"),
        ("player: {abr: [bola, bba]}", 1, "list them under `sweep`"),
        ("demand: {genres: {cats: {branching: 2}}}", 1, "demand.genres.cats.branching: 2 is not allowed"),
        ("demand: {genres: {cats: {brnching: 0}}}", 1, "demand.genres.cats.brnching: Unknown key"),
        ("demand: {}\ncdn: {placement: {hours: [5]}}", 2, "Add another value"),
        ("expect: {engagement: 0.5}", 1, "keys from: min, max"),
        ("video:\n  segment_s: 2\n  duration_s: -5", 3, "greater than 0"),
        ("video:\n  duration_s: .nan", 2, "finite"),
        ("video:\n  ladder_kbps: [300, 1,100]", 2, "thousands"),
        ("video:\n  ladder_kbps: [1.500, 3.000]", 2, "thousands"),
        ("sessions: lots", 1, "each-trace"),
        ("network:\n  traces:\n    - lte\n    - nowhere.csv", 4, "nowhere.csv"),
        ("network:\n  traces: [empty.csv]", 2, "empty.csv"),
        ("network:\n  traces: [zero.csv]", 2, "zero.csv"),
        ("network:\n  traces: [crawl.csv]", 2, "Check the units"),
        ("video: {files: [gone.json]}", 1, "gone.json"),
        ("player: {abr: bolla}", 1, "Did you mean `bola`"),
        ("player:\n  abr:\n    name: bola\n    gama: 1", 4, "Did you mean `gamma`"),
        ("player: {abr: {name: fixed, rung: 6}}", 1, "from 0 to 5"),
        ("player: {abr: {name: fixed, rung: 1.5}}", 1, "whole number"),
        ("player: {buffer_s: 1}", 1, "hold a segment"),
        ("cdn: {edges: 2}", 1, "Add a `demand:`"),
        ("sessions: 5\ndemand: {}", 1, "not both"),
        ("demand:\n  view_branching: 1.0", 2, "supercritical"),
        ("demand: {days: 1, warmup_days: 1}", 1, "Nothing would be scored"),
        ("demand: {}\ncdn: {capacity: 0.05}", 2, "such as 5%"),
        ("demand: {}\ncdn: {}\nplayer: {abr: optimal}", 3, "Remove `cdn`"),
        ("sweep:\n  player.abr:\n    - bola\n    - l3a", 2, "Did you mean `l2a`"),
        ("sweep:\n  player.buffer: [1]", 2, "Did you mean `player.buffer_s`"),
        ("sweep:\n  player.abr: []", 2, "list of values"),
        ("sweep:\n  qoe.stall_penalty: [1, 2]", 2, "same for every variant"),
        ("compare: {key: player.abr}", 1, "not swept"),
        ("expect:\n  stall_ration: {max: 1}", 2, "Did you mean `stall_ratio`"),
        ("seed: 1\nseed: 2", 2, "duplicate key"),
        ("player:\n\tabr: bola", 2, "Indent with spaces"),
        ("- a\n- b", 1, "key: value"),
        ("seed: !!python/object/apply:os.getcwd []", 1, "not valid YAML"),
    ],
)
def test_one_message_names_the_file_the_line_and_the_fix(text, line, says):
    write("empty.csv", "")
    write_trace([(1, 0, 20)], "zero.csv")
    write_trace([(1, 0.001, 20)], "crawl.csv")
    with pytest.raises(twin.TwinError, match=rf"^bad.yaml, line {line}: .*{re.escape(says)}"):
        twin.run(write("bad.yaml", text))
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("text", "says"), [(BOMB, "aliases"), ("a: " + "[" * 5000, "nested"), ("a: &a [*a]", "nested")]
)
def test_hostile_yaml_is_refused(text, says):
    with pytest.raises(twin.TwinError, match=says):
        twin.check(write("bad.yaml", text))


def test_a_rule_given_as_an_object_is_told_a_way_that_works():
    with pytest.raises(twin.TwinError, match=r'A Python rule is not allowed.*"my_file\.py:my_name"'):
        twin.check({"player": {"abr": twin.rule(lambda player, video, own: 0)}})
    write("my_file.py", "import twin\n@twin.rule\ndef my_name(player, video, own):\n    return 0\n")
    assert twin.check({"player": {"abr": "my_file.py:my_name"}})[0]["variant"] == "my_file.py:my_name"


def test_a_sweep_is_not_sent_to_a_key_that_it_cannot_set():
    with pytest.raises(twin.TwinError, match="Did you mean") as refusal:
        twin.check({"demand": {}, "sweep": {"demand.genres.cats.branching": [0.1, 0.2]}})
    assert len(twin.check({"demand": {}, "sweep": {str(refusal.value).split("`")[1]: [0.1, 0.2]}})) == 2


def test_a_suggestion_ignores_case_and_offers_no_empty_list():
    assert nearest("GENRE", ["GENRES", "year"]) == "Did you mean `GENRES`?"
    assert nearest("genre", []) == "There is none to choose from."


def test_a_huge_sweep_is_refused():
    with pytest.raises(twin.TwinError, match="1,000,000 variants"):
        twin.check({"sweep": {key: list(range(10, 110)) for key in ("seed", "player.buffer_s", "sessions")}})


def test_a_bad_override_is_blamed_on_the_override():
    with pytest.raises(twin.TwinError, match=r"--set`: demand\.days"):
        twin.check("quickstart", {"demand.days": -1})
