from pathlib import Path

import pytest

import twin
from tests.helpers import play, write
from twin.experiment.running.study import open_study

RULE = """import twin

@twin.rule(parameters={"safety": 0.9}, state={"lowest_buffer_s": 1e9, "seen": [0, 0], "count": 0})
def choose(player, video, own):
    own.lowest_buffer_s = min(own.lowest_buffer_s, player.buffer_s)
    own.seen[1] += 1
    rung = 0
    for index, kbps in enumerate(video.ladder_kbps):
        if kbps <= own.safety * player.throughput_kbps:
            rung = index
    EXTRA
    return rung if player.samples else player.rung
"""
NOT_FOR_NUMBA = "__import__('decimal').Decimal(1)"


def run(extra="pass", **keys):
    write("mine.py", RULE.replace("EXTRA", extra))
    scenario = {"sessions": 20, "video": {"duration_s": 60}, "viewers": {"model": "none"}}
    return twin.run(scenario | {"player": {"abr": "mine.py:choose"}} | keys)


@pytest.mark.parametrize(("extra", "notes"), [("pass", 0), ("rung = [rung, 0][0]", 0), (NOT_FOR_NUMBA, 1)])
def test_it_plays_like_the_same_rule_built_in(extra, notes, caplog):
    sweep = {"player.abr": ["dashjs-throughput", "mine.py:choose"], "player.abr.safety": [0.9, 0.5]}
    bitrates = run(extra, sweep=sweep).summary["mean_bitrate_kbps"].to_list()
    assert bitrates[:2] == bitrates[2:]
    assert bitrates[0] > bitrates[1]
    assert caplog.text.count("runs interpreted") == notes


@pytest.mark.parametrize("mode", ["pass", NOT_FOR_NUMBA])
def test_state_is_fresh_for_each_session_and_kept_within_it(mode):
    result = run(f"{mode}; return min(own.seen[1] - 1, 2)", record="segments")
    assert result.segments["rung"].to_list() == ([0, 1] + [2] * 28) * 20


@pytest.mark.parametrize("mode", ["pass", NOT_FOR_NUMBA])
@pytest.mark.parametrize(
    ("mistake", "says"),
    [
        ("return 1.5", "Return a.* int"),
        ("return None", "Return a.* int"),
        ("return 6", "returned rung 6. Return one from 0 to 5"),
        ("return -1", "returned rung -1"),
        ("rung = int(video.ladder_kbps[99])", "IndexError"),
        ("rung = 1 // (player.segment - player.segment)", "ZeroDivisionError"),
        ("player.buffer_s = 99.0", "line 11: AttributeError"),
        ("video.ladder_kbps[0] = 1.0", "line 11: ValueError"),
        ("own.count += 0.5", "line 11: .*Start it as 0.0"),
        ("own.typo = 1", "line 11: .*not declared"),
        ("own.delay_s = -1.0", "delay_s"),
    ],
)
def test_mistakes_are_clear_errors(mode, mistake, says):
    with pytest.raises(twin.TwinError, match=rf"mine\.py.*{says}"):
        run(f"{mode}; {mistake}")


def test_a_file_that_does_not_load_names_its_line():
    with pytest.raises(twin.TwinError, match=r"mine\.py, line 11: SyntaxError"):
        run("if")


def test_an_edited_rule_is_never_served_stale():
    assert [run(f"return {rung}").summary["mean_bitrate_kbps"][0] for rung in (0, 1)] == pytest.approx([300, 600])


def test_hooks_helpers_and_delays(caplog):
    text = """import twin

def halve(rung):
    return rung // 2

def count(player, video, own):
    own.dry += 1

def give_up(player, video, own):
    return halve(player.rung) if player.download.elapsed_s > 3 else player.rung

@twin.rule(state={"dry": 0}, ran_dry=count, abandon=give_up)
def choose(player, video, own):
    own.delay_s = 0.25
    return 0 if own.dry else 4
"""
    write("hooks.py", text)
    requests = play([(1, 9000, 0), (1000, 600, 0)], player__abr="hooks.py:choose", player__abandonment=True).segments
    assert requests["request_s"][0] == 0.25
    assert requests.select("rung", "outcome").rows()[:5] == [
        (4, "ok"),
        (4, "abandoned"),
        (2, "abandoned"),
        (1, "ok"),
        (0, "ok"),
    ]
    assert "interpreted" not in caplog.text


def test_a_neighbour_that_it_imports_is_compiled_hashed_and_read_afresh(caplog):
    write("uses.py", "from shared_part import pick\ndef choose(player, video, own):\n    return pick()\n")
    for rung, kbps in ((0, 300), (2, 1100)):
        write("shared_part.py", f"def pick():\n    return {rung}{' ' * rung}\n")
        result = play([(9, 9000, 0)], player__abr="uses.py")
        assert result.summary["mean_bitrate_kbps"][0] == pytest.approx(kbps)
        assert any(path.endswith("shared_part.py") for path in result.about["inputs"])
    assert "interpreted" not in caplog.text


def test_check_finds_a_missing_return():
    write("half.py", "def choose(player, video, own):\n    if player.samples:\n        return 1\n")
    with pytest.raises(twin.TwinError, match="None on some path"):
        twin.check({"player": {"abr": "half.py:choose"}})


@pytest.mark.parametrize(
    "reads",
    [
        "RUNG = int(numpy.loadtxt('ru' + 'ng.txt'))\ndef choose(player, video, own): return RUNG",
        "import part\ndef choose(player, video, own): return part.RUNG",
        # Neither numba nor the digest of constants sees inside this.
        "MODEL = polars.read_csv('ru' + 'ng.txt', has_header=False)\n"
        "def choose(player, video, own): return MODEL.item()",
    ],
    ids=["computed name", "neighbour", "interpreted"],
)
def test_a_changed_data_file_counts_in_the_next_run_of_one_process(reads):
    write("mine.py", f"import numpy, polars\n{reads}")
    write("part.py", "import glob\nRUNG = int(open(glob.glob('ru*')[0]).read())")
    scenario = {"sessions": 5, "viewers": {"model": "none"}, "player": {"abr": "mine.py:choose", "profile": "sabre"}}
    bitrates_kbps = []
    for rung in "010":
        write("rung.txt", rung)
        bitrates_kbps.append(twin.run(scenario).summary["mean_bitrate_kbps"][0])
    assert bitrates_kbps == pytest.approx([300, 600, 300], rel=0.01)


def test_a_changed_data_file_counts_for_a_policy_too():
    write(
        "mine.py", "SIGN = int(open('si' + 'gn').read())\ndef priority(item, cache, own): return SIGN * cache.requests"
    )
    write("log.csv", "object\n" + "a\nb\nc\n" * 3)
    misses = []
    for sign in ("1", "-1"):  # the least recently used goes, and then the most
        write("sign", sign)
        misses.append(twin.cache("log.csv", policy="mine.py", capacity="2", score_from="start")["misses"].item())
    assert misses == [9, 6]


def test_a_file_runs_once_a_run_and_is_compiled_once_while_nothing_changes():
    write("mine.py", "open('runs', 'a').write('x')\n" + RULE.replace("EXTRA", "pass"))
    scenario = {"player": {"abr": "mine.py"}, "sweep": {"player.abr.safety": [0.5, 0.7, 0.9]}}
    addresses = {setup.rule.link() for _ in range(2) for setup in open_study(scenario, None).setups}
    assert (Path("runs").read_text(), len(addresses)) == ("xx", 1)
