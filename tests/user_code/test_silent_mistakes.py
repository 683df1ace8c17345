"""Code that would run, and give a wrong result, gives the right one or is refused."""

from pathlib import Path

import pytest

import twin
from tests.helpers import SERVICE, write

COMPILED, INTERPRETED = "pass", "__import__('decimal')"
HEAD = "import collections, math, numba, numpy as np, twin\n"
STATE = "{'n': 0, 'flag': False, 'h': [0, 0], 'f': [0.0, 0.0]}"
SMALL = {"sessions": 4, "video": {"duration_s": 20}, "viewers": {"model": "none"}, "record": "segments"}


def run(body, above="", mode=COMPILED, scenario=SMALL, **keys):
    declared = f"@twin.rule(parameters={{'p': 1}}, state={STATE})\ndef choose(player, video, own):"
    write("mine.py", f"{HEAD}{above}\n{declared}\n    {mode}\n    {body}\n")
    return twin.run(scenario | keys, {"player.abr": "mine.py"}, out=False)


def rungs(*arguments, **keys):
    return run(*arguments, **keys).segments["rung"].to_list()


def replay(body, above=""):
    declared = f"@twin.policy(state={STATE})\ndef priority(item, cache, own):"
    write("mine.py", f"{HEAD}{above}\n{declared}\n    {body}\n")
    twin.cache(write("log.csv", "object\n" + "a\nb\nc\n" * 3), policy="mine.py", capacity="2", score_from="start")


@pytest.mark.parametrize("mode", [COMPILED, INTERPRETED])
@pytest.mark.parametrize(
    "store",
    [
        "own.n = 0.5",
        "own.n = np.float32(0.5)",
        "own.flag += 2",
        "own.h[0] = 0.5",
        "own.h[:] = own.f + 0.5",
        "own.h[:] = (1, 0.5)[1:]",
        "own.h = own.f + 0.5",
        "own.h.fill(0.5)",
        "h = own.h.copy(); h[0] = 0.5",
    ],
)
def test_a_helper_may_not_truncate_state(store, mode):
    with pytest.raises(twin.TwinError, match=r"mine\.py, line 2: .*Start it as 0\.0"):
        run("keep(own); return 0", f"def keep(own): {store}", mode)


@pytest.mark.parametrize("mode", [COMPILED, INTERPRETED])
def test_whole_numbers_are_stored_and_summed(mode):
    body = "own.flag = 1; own.h[1:] += 1; own.h[0] = int(own.flag * 0.5); return np.minimum(own.h.sum(), 3)"
    assert rungs(body, mode=mode) == ([1, 2] + [3] * 8) * 4


@pytest.mark.parametrize(
    ("helper", "says"),
    [
        ("def use(own): own.n = 0.5", "line 2: .*Start it as 0.0"),
        ("def use(own): own.h[:] *= 0.5", "start it as 0.0"),
        ("def use(own): own.h[:] /= 2", "start it as 0.0"),
        ("@numba.njit\ndef use(own): own.h[:] = own.f", "line 3: .*Start it as 0.0"),
        ("@numba.njit\ndef use(own): own.f[0] = own.f[:][own.n + 2]", "IndexError"),
        ("def use(own): own.f = np.roll(own.f, 1)", r"line 2: .*own\.f\[:\] ="),
        ("SEEN = np.zeros(1)\ndef use(own): SEEN[0] += 1", "line 3: .*`state=`"),
    ],
)
def test_a_policy_is_held_to_the_same(helper, says):
    with pytest.raises(twin.TwinError, match=says):
        replay("use(own); return 1.0", helper)


@pytest.mark.parametrize("mode", [COMPILED, INTERPRETED])
@pytest.mark.parametrize("decorator", ["numba.njit", "numba.njit('f8(f8[:], i8)', cache=True)"])
def test_their_own_njit_checks_its_bounds(decorator, mode):
    write("part.py", f"import numba\n@{decorator}\ndef at(values, index): return values[index]")
    with pytest.raises(twin.TwinError, match="IndexError"):
        run("return int(part.at(own.f[:], player.segment) != 0)", "import part", mode)


@pytest.mark.parametrize(
    ("above", "body"),
    [
        ("SEEN = []", "SEEN.append(1); return min(len(SEEN) // 15, 5)"),
        ("N = 0", "global N; N += 1; return N // 40"),  # only the very last answer is changed
        ("import itertools; N = itertools.count()", "own.n = next(N); return 0"),
        (
            "import random\nclass Mean:\n  n = 0\n  def add(self): self.n += 1; return self.n\nM = Mean()",
            "return M.add() % 3",
        ),
        ("SEEN = collections.deque()", "player.segment or SEEN.clear(); SEEN.append(1); return len(SEEN) // 2"),
    ],
)
def test_state_outside_own_is_refused(above, body):
    with pytest.raises(twin.TwinError, match=r"mine\.py.*outside `own`.*state="):
        run(body, above)


def test_it_is_refused_behind_a_cdn_too():
    service = SERVICE | {"replications": 1, "demand": {"days": 0.05, "videos": 5, "views_per_day": 500}}
    with pytest.raises(twin.TwinError, match="outside `own`"):
        run("SEEN.append(1); return len(SEEN) % 5", "SEEN = []", scenario=service)


def test_counts_and_memos_pass_and_stay_within_their_variant():
    body = "CALLS.append(1); return MEMO.setdefault('rung', own.p)"
    assert rungs(body, "CALLS, MEMO = [], {}", sweep={"player.abr.p": [1, 2]}) == [1] * 40 + [2] * 40


def test_a_rule_may_draw_random_numbers():
    assert set(rungs("return int(RNG.integers(2))", "RNG = np.random.default_rng(0)")) == {0, 1}


@pytest.mark.parametrize("mode", [COMPILED, INTERPRETED])
def test_vmaf_that_is_not_there_is_refused_unless_the_rule_tests_for_it(mode):
    best = "def best(v): return int(np.argmax(v.vmaf[0]))"
    with pytest.raises(twin.TwinError, match=r"no VMAF.*video\.files"):
        run("return best(video)", best, mode)
    assert rungs("return 2 if math.isnan(video.vmaf[0, 0]) else best(video)", best, mode) == [2] * 40


def test_vmaf_that_is_there_is_read():
    for kbps, vmaf in ((300, 40), (600, 90), (900, 80)):
        write(f"film/size/a_{kbps}k", f"{kbps * 500}\n" * 10)
        write(f"film/vmaf/a_{kbps}k", f"{vmaf}\n" * 10)
    assert set(rungs("return int(np.argmax(video.vmaf[player.segment]))", video={"files": ["film"]})) == {1}


def test_replacing_a_list_plays_and_is_told_how_to_compile(caplog):
    body = "own.f{} = np.roll(own.f, 1); own.f[0] += 1; return min(int(own.f[0]), 5)"
    assert rungs(body.format("")) == rungs(body.format("[:]")) == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5] * 4
    assert caplog.text.count("runs interpreted") == 1
    assert "mine.py, line 6: `own.f` is replaced. Write into it, with `own.f[:] = ...`" in caplog.text


def test_an_import_inside_a_rule_finds_the_file_beside_it(caplog):
    for folder, rung in (("a", 1), ("b", 2)):
        write(f"{folder}/part.py", f"open('runs', 'a').write('x')\nRUNG = {rung}")
        write(f"{folder}/lazy.py", "def choose(player, video, own):\n    import part\n    return part.RUNG")
    result = twin.run(SMALL | {"sweep": {"player.abr": ["a/lazy.py", "b/lazy.py"]}})
    assert result.segments["rung"].to_list() == [1] * 40 + [2] * 40
    assert len(Path("runs").read_text()) <= 4  # for each variant and its examples, not at each call
    assert "lazy.py, line 2: it imports while it runs" in caplog.text


@pytest.mark.parametrize(
    ("above", "draw"),
    [
        ("import random", "random.choice([0, 1])"),
        ("from scipy import stats", "stats.norm.rvs() > 0"),
        ("import random; R = random.Random()", "R.gauss() > 0"),
        ("R = np.random.RandomState()", "R.randint(2)"),
        ("R = np.random.default_rng()", "R.integers(2)"),
    ],
)
def test_a_rule_may_draw_and_keep_a_tally_but_not_act_on_it(above, draw):
    above, body = f"{above}\nPICKS = collections.Counter()", f"rung = int({draw}); PICKS[rung] += 1; return "
    assert set(rungs(body + "rung", above)) == {0, 1}
    with pytest.raises(twin.TwinError, match="outside `own`"):
        run(body + "min(PICKS[rung] // 4, 5)", above)


def test_asking_again_does_not_make_the_next_variant_repeat_the_draws():
    drawn = rungs("return int(stats.randint.rvs(0, 6))", "from scipy import stats", sweep={"player.abr.p": [1, 2]})
    assert str(drawn[10:35])[1:-1] not in str(drawn[40:])


@pytest.mark.parametrize("mode", [COMPILED, INTERPRETED])
def test_a_helper_with_a_signature_reads_the_ladder_and_keeps_its_types(mode, caplog):
    helper = "@numba.njit('i8(f8[:], f8[:])')\ndef pick(kbps, out): out[0] = kbps[2]; return out[0] / 500"
    assert rungs("return pick(video.ladder_kbps, own.f[:])", helper, mode) == [2] * 40
    assert ("runs interpreted" in caplog.text) == (mode == INTERPRETED)


def test_one_that_would_write_to_the_ladder_is_told_to_copy_it():
    with pytest.raises(twin.TwinError, match=r"line \d.*`\.copy\(\)`"):
        run("return wipe(video.ladder_kbps)", "@numba.njit('i8(f8[:])')\ndef wipe(kbps): kbps[0] = 0; return 0")


def test_constant_lists_compile(caplog):
    above = "STEPS, GRID = [0, 1.5, 3], [[0, 1], [2, 0]]\ndef step(n): return int(STEPS[n % len(STEPS)])"
    body = "return step(player.segment) + GRID[player.segment % 2][-1]"
    assert rungs(body, above) == [1, 1, 4, 0, 2, 3, 1, 1, 4, 0] * 4
    assert "runs interpreted" not in caplog.text
    replay("return cache.time_s + STEPS[min(item.hits, 2)]", above)


@pytest.mark.parametrize("table", ["{0: 0.0, 1: 6.0}", "[0.0, 'a']"])
def test_a_table_that_cannot_compile_is_told_to_be_an_array(table):
    with pytest.raises(twin.TwinError, match=r"`np\.array`"):
        replay("return W[min(item.hits, 1)]", f"W = {table}")


@pytest.mark.parametrize("mode", [COMPILED, INTERPRETED])
def test_a_field_of_their_own_may_be_called_vmaf(mode):
    write(
        "mine.py", f"import twin\n@twin.rule(state={{'vmaf': 1}})\ndef choose(p, v, o):\n    {mode}\n    return o.vmaf"
    )
    assert set(twin.run(SMALL, {"player.abr": "mine.py"}).segments["rung"]) == {1}


def test_the_word_random_excuses_no_memory():
    with pytest.raises(twin.TwinError, match="outside `own`"):
        run("return next(N) % 3", "N = (n for n in range(10**9))  # not random")
