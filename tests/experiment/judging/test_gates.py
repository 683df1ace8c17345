"""A gate passes only if it is shown to hold."""

from dataclasses import replace

import pytest

import twin
from tests.helpers import SERVICE, verdicts
from twin.experiment.judging.bounds import SHARES
from twin.experiment.judging.gates import failures
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.verdicts import comparison_table
from twin.experiment.scenario.schema import Compare, Gate
from twin.report.run import met_expectations

SMALL = {"sessions": 2000, "viewers": {"model": "population"}, "record": "summary"}
RULES = {"player.abr": ["throughput", "bola", {"name": "fixed", "rung": 0}]}
TWO_RULES = {"sweep": {"player.abr": ["throughput", "bola"]}}


def test_gates_on_differences():
    gates = {"engagement": {"min_difference": -0.045}, "mean_bitrate_kbps": {"verdict": ["better", "tie"]}}
    result = twin.run(SMALL | {"sweep": RULES, "expect": gates})
    assert verdicts(result, "mean_bitrate_kbps") == {"bola": "better", "fixed(rung=0)": "worse"}
    assert [failure.partition(":")[0] for failure in result.failures] == ["fixed(rung=0)"] * 2
    with pytest.raises(twin.TwinError, match="No variant has a baseline"):
        twin.check(SMALL | {"expect": gates})


def test_the_whole_interval_must_be_within_the_limit():
    result = twin.run(SMALL | TWO_RULES)
    low, high = result.comparison.filter(metric="engagement").select("low", "high").row(0)

    def failed(**limit):
        return failures({"engagement": Gate(**limit)}, result.variants, result.comparison)

    assert failed(min_difference=low, max_difference=high) == []
    assert "may be below" in failed(min_difference=low + 1e-6)[0]
    assert "may be above" in failed(max_difference=high - 1e-6)[0]


@pytest.mark.parametrize("gate", [Gate(min_difference=-1), Gate(min=0)])
def test_twins_that_cannot_judge_pass_no_gate_on_engagement(gate):
    seeing = twin.run(SMALL | TWO_RULES).variants
    unidentified = [
        replace(each, metadata=replace(each.metadata, unidentified=["mean_bitrate_kbps"])) for each in seeing
    ]
    table = comparison_table([(unidentified[1], unidentified[0])], Compare())
    assert "cannot be judged, as the twins' log" in failures({"engagement": gate}, unidentified, table)[0]
    assert failures({"startup_s": gate}, unidentified, table) == []


@pytest.mark.parametrize(
    ("sweep", "says"), [(TWO_RULES["sweep"], "no interval"), ({"cdn": {"off": None, "on": {}}}, "no variant shares")]
)
def test_a_difference_that_is_not_known_fails(sweep, says):
    result = twin.run(SERVICE | {"replications": 1, "sweep": sweep, "expect": {"origin_gb": {"max_difference": 1e6}}})
    assert says in result.failures[0]


@pytest.mark.parametrize("keys", [{"viewers": {"model": "none"}}, {"player": {"profile": "sabre"}}])
def test_a_gate_on_engagement_needs_viewers_who_can_quit(keys):
    with pytest.raises(twin.TwinError, match="no change makes a viewer quit"):
        twin.check(keys | TWO_RULES | {"expect": {"engagement": {"verdict": ["better", "tie"]}}})


@pytest.mark.parametrize(
    ("key", "limit", "says"),
    [
        ("expect.stall_ratio.max", 1, "write 0.01 or 1%"),
        ("expect.stall_ratio.max", 2, "write 0.02 or 2%"),
        ("expect.engagement.min", 25, "write 0.25 or 25%"),
        ("expect.engagement.min_difference", -1, "For -1 points, write -0.01 or -1%"),
        ("expect.engagement.min", 0, "tests nothing"),
        ("expect.stall_ratio.max", "100%", "tests nothing"),
        ("expect.stall_ratio.max", "nan%", "finite"),
        ("expect.mean_bitrate_kbps.min", "5%", "a change from the baseline with its sign"),
        ("compare.tie_engagement", 0.1, "10 points"),
        ("compare.tie_share", 1, "less than 1"),
    ],
)
def test_a_limit_in_the_wrong_units_is_refused(key, limit, says):
    with pytest.raises(twin.TwinError, match=f"{key}: .*{says}"):
        twin.check(SMALL | TWO_RULES, {key: limit})


def test_every_share_is_checked_so():
    assert set(SHARES) == {"fairness", *(name for name, metric in METRICS.items() if metric.is_share)}


def test_percentages_are_read_and_gates_are_stated_as_the_terminal_would():
    gates = {"engagement": {"min_difference": -0.2, "max": "50 %"}, "stall_ratio": {"max": "0.1%"}}
    twin.run(SMALL | TWO_RULES | {"expect": gates}, out="saved")
    result = twin.load("saved")
    assert (
        result.failures[0] == f"throughput: stall_ratio is {100 * result.summary['stall_ratio'][0]:.4g} %, above 0.1 %."
    )
    assert met_expectations(result) == [
        "Expectation met: engagement is at most 50 %, and differs from the baseline by at least -20 points."
    ]


@pytest.mark.parametrize("word", ["min", "min_difference"])
def test_a_signed_percentage_is_a_share_of_the_baseline(word):
    scenario = SMALL | {"sweep": {"player.abr": ["bola", "throughput"]}}
    result = twin.run(scenario)
    low = result.comparison.filter(metric="mean_bitrate_kbps")["low"].item()
    percent = 100 * low / result.summary["mean_bitrate_kbps"][0]
    for margin, fails in ((-0.1, False), (0.1, True)):
        gate = {"mean_bitrate_kbps": {word: f"{percent + margin:+.2f}%"}}
        assert bool(twin.run(scenario | {"expect": gate}).failures) == fails
