import re

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE
from twin.experiment.judging.answer import doubt_notes, of_pair
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.wording import MEANINGS, Change

PLAIN = {"sessions": 2000, "video": {"duration_s": 40}, "viewers": {"model": "none"}, "record": "summary"}
LOW = {"name": "fixed", "rung": 0}


def test_every_metric_is_explained():
    assert list(MEANINGS) == list(METRICS)


@pytest.mark.parametrize(
    ("metric", "before", "span", "verdict", "said"),
    [
        ("origin_gb", 80, (-24, -20, -16), "better", "it takes 25 % less from the origin (95 % sure: 20 to 30 %)"),
        ("engagement", 0.25, (-0.001, 0, 0.001), "tie", "viewers watch as much"),
        ("engagement", 0.25, (-0.005, 0, 0.01), "unknown", "viewers watch between 2.0 % less and 4.0 % more"),
        ("engagement", 0.25, (None, 0.1, None), "unknown", "the change in engagement is unknown"),
        ("qoe_lin", -1, (0.4, 0.5, 0.6), "better", "its QoE is 0.500 higher (95 % sure: 0.400 to 0.600)"),
        ("stall_ratio", 0, (0.01, 0.01, 0.01), "worse", "its stall ratio is 1.00 points higher"),
        ("cost", 10, (1, 1, 1), "worse", "it costs 10 % more (11.00 against 10.00 USD for 2 days)"),
    ],
)
def test_a_change_in_words(metric, before, span, verdict, said):
    row = dict(zip(("low", "difference", "high"), span, strict=True)) | {"verdict": verdict}
    assert Change({metric: row}, {metric: before}, "USD for 2 days").clause(metric) == said


def test_where_viewers_watch_as_much_the_saving_decides():
    cdn = {"edges": 1, "miss_rtt_ms": 0, "miss_mbps": 1e6}
    sweep = {"player.abr": {"usual": "throughput", "low": LOW}, "cdn.capacity": ["2%", "40%"]}
    result = twin.run(SERVICE | {"cdn": cdn, "sweep": sweep, "viewers": {"model": "none"}})
    before, after = result.summary["origin_gb"][:2]
    (answer,) = result.answer
    assert re.match(r"Choose the usual rule with edges of 40% \([\d.]+[MG]B an edge\)\. Against the baseline", answer)
    assert f"it takes {100 - 100 * after / before:.0f} % less from the origin (95 % sure: " in answer
    assert result.summary["origin_gb"].min() < after  # the low rule saves more, and is a trade-off


def test_a_gain_is_told_with_its_price():
    (answer,) = twin.run(PLAIN | {"sweep": {"player.abr": {"low": LOW, "usual": "throughput"}}}).answer
    assert answer.startswith("Choose the usual rule.") and re.search(
        r"The price is that it sends \d+ % more data", answer
    )


def test_a_saving_that_is_a_trade_off_is_offered_whatever_the_baseline():
    scenario = PLAIN | {"player": {"abr": "throughput"}, "compare": {"metrics": ["cost"]}}
    choices = {"usual": {}, "low": {"max_kbps": 300}}
    (answer,) = twin.run(scenario | {"sweep": {"video": choices}}).answer
    assert re.match(
        r"Keep the baseline, usual, unless this trade-off suits you\. With low, it costs \d+ % less", answer
    )
    service = SERVICE | {"cdn": {"edges": 1, "miss_rtt_ms": 0, "miss_mbps": 1e6}, "viewers": {"model": "none"}}
    sweep = {"video": choices, "cdn.capacity": ["2%", "40%"]}
    (answer,) = twin.run(service | {"sweep": sweep, "compare": {"metrics": ["origin_gb"]}}).answer
    assert answer.startswith("Choose usual") and re.search(r"With low .* in its place, it takes \d+ % less", answer)


def test_a_note_names_only_the_metrics_that_each_pair_lacks():
    rows = {"variant": ["b", "c"], "baseline": "a", "metric": ["engagement", "origin_gb"], "reason": "it is odd"}
    assert doubt_notes(pl.DataFrame(rows)) == [
        "Engagement cannot be judged for b against a, as it is odd.",
        "Origin traffic cannot be judged for c against a, as it is odd.",
    ]


def test_a_bound_or_a_variant_that_fails_a_gate_is_never_chosen():
    rules = {"low": LOW, "usual": "throughput", "optimal": "optimal"}
    scenario = PLAIN | {"sessions": 200, "sweep": {"player.abr": rules}}
    (answer,) = twin.run(scenario).answer
    assert answer.startswith("Choose the usual rule.") and answer.endswith("Left out for seeing the future: optimal.")
    (answer,) = twin.run(scenario | {"expect": {"mean_bitrate_kbps": {"max": 400}}}).answer
    assert answer.startswith("Keep the baseline, the low rule.") and "for failing `expect`: usual." in answer


def test_nobody_is_told_to_choose_that_there_is_no_incident():
    trouble = {"incidents": [{"day": 0, "hours": 1000, "mbps": 0.2}]}
    cases = {"hit": trouble, "larger": trouble | {"capacity": "50%"}, "calm": {}}
    (answer,) = twin.run(SERVICE | {"sweep": {"cdn": cases}}).answer
    assert "Choose calm" not in answer and answer.endswith("Left out for meeting no outage or incident: calm.")
    answers = twin.run(SERVICE | {"sweep": {"cdn": dict(reversed(cases.items()))}}).answer
    assert [each.split(",")[0] for each in answers] == ["With larger in place of calm", "With hit in place of calm"]


def test_too_few_replications_give_no_recommendation():
    (answer,) = twin.run(SERVICE | {"replications": 1, "sweep": {"player.abr": ["throughput", "bola"]}}).answer
    assert answer.startswith("The best choice is unknown.") and "About 5 replications" in answer


def test_a_sweep_of_networks_alone_is_compared_and_nothing_is_chosen():
    result = twin.run(PLAIN | {"sweep": {"network.scale": [1, 0.3]}})
    assert result.comparison.filter(metric="mean_bitrate_kbps")["verdict"].to_list() == ["worse"]
    assert re.match(r"With scale=0.3 in place of scale=1, its QoE is [\d.]+ lower", result.answer[0])
    assert twin.run(PLAIN | {"sweep": {"seed": [1, 2]}}).comparison.is_empty()


def test_saved_runs_get_a_recommendation():
    twin.run(PLAIN, {"player.abr": LOW}, out="old")
    twin.run(PLAIN, {"player.abr": "throughput"}, out="new")
    for folders, opening in ((("old", "new"), "Choose new: throughput."), (("new", "old"), "Keep new: throughput.")):
        assert of_pair(twin.compare(*folders).to_dicts(), ["qoe_lin", "delivered_gb"], "").startswith(opening)
