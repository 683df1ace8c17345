import re
from dataclasses import replace
from pathlib import Path

import pytest

import twin
from benchmarks import coverage
from tests.helpers import SERVICE
from twin.cli.results import print_result
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.verdicts import compare
from twin.experiment.judging.wording import MEANINGS
from twin.experiment.scenario.schema import Compare

SMALL = {"sessions": 2000, "viewers": {"model": "population"}, "record": "summary"}
RULES = {"player.abr": ["throughput", "bola", {"name": "fixed", "rung": 0}]}


def test_more_sessions_do_not_make_more_traces():
    def width(sessions, traces):
        network = {"traces": [f"synthetic/3g/{index:03}" for index in range(traces)]}
        row = twin.run({"sessions": sessions, "network": network, "player": {"profile": "sabre"}}).summary
        return row["mean_bitrate_kbps_high"][0] - row["mean_bitrate_kbps_low"][0]

    many_sessions = width(20_000, 20)
    assert many_sessions == pytest.approx(width(1000, 20), rel=0.15)
    assert width(1000, 200) < 0.5 * many_sessions


def test_unknown_says_what_would_settle_it():
    scenario = SMALL | {"sweep": {"player.abr.safety": [0.9, 0.8]}, "player": {"abr": "throughput"}}
    row = twin.run(scenario | {"sessions": 60}).comparison.row(0, named=True)
    assert (row["verdict"], row["needs_unit"]) == ("unknown", "sessions")
    assert row["needs"] > 60
    assert row["pairing_gain"] > 5
    few = twin.run(SERVICE | {"replications": 4, "sweep": RULES}).comparison
    assert set(few.select("verdict", "needs", "needs_unit").rows()) == {("unknown", 5, "replications")}


def test_more_comparisons_never_turn_a_trade_off_into_better():
    baseline, _, cheap = twin.run(SMALL | {"sweep": RULES}).variants
    ours, theirs = cheap.estimates, baseline.estimates
    slightly_less = theirs["engagement"].value - 1.2 * (ours["engagement"] - theirs["engagement"]).margin()
    ours["engagement"] = replace(ours["engagement"], value=slightly_less)
    ours["mean_picture_kbps"] = theirs["mean_picture_kbps"]
    alone, among_many = (compare(cheap, baseline, Compare(), comparisons) for comparisons in (1, 200))
    assert [rows["engagement"]["verdict"] for rows in (alone, among_many)] == ["worse", "unknown"]
    assert [rows["delivered_gb"]["verdict"] for rows in (alone, among_many)] == ["trade-off", "unknown"]
    assert among_many["delivered_gb"]["needs"] == among_many["engagement"]["needs"] > 0


@pytest.mark.parametrize(("margin", "verdict"), [(0.005, "better"), (0.05, "unknown")])
def test_a_saving_is_better_only_once_a_large_loss_of_viewing_is_ruled_out(margin, verdict):
    baseline, _, cheap = twin.run(SMALL | {"sweep": RULES}).variants
    ours, theirs = cheap.estimates, baseline.estimates
    wider = margin / (ours["engagement"] - theirs["engagement"]).margin()
    own, other = ours["engagement"].errors, theirs["engagement"].errors
    errors = {kind: other[kind] + wider * (own[kind] - other[kind]) for kind in own}
    ours["engagement"] = replace(theirs["engagement"], errors=errors)
    ours["mean_picture_kbps"] = theirs["mean_picture_kbps"]
    rows = compare(cheap, baseline, Compare(), 1)
    assert (rows["engagement"]["verdict"], rows["delivered_gb"]["verdict"]) == ("unknown", verdict)
    assert compare(baseline, cheap, Compare(), 1)["delivered_gb"]["verdict"] == verdict.replace("better", "worse")


def test_traffic_is_as_doubtful_as_the_viewing_that_makes_it():
    (variant,) = twin.run({"sessions": 500, "viewers": {"count": 20}}).variants
    engagement, traffic = (variant.estimates[name] for name in ("engagement", "delivered_gb"))
    shares = [each.parts["form"].variance ** 0.5 / each.value for each in (engagement, traffic)]
    assert shares[0] == pytest.approx(shares[1]) and shares[0] > 0


def test_all_pairs():
    rows = twin.run(SMALL | {"sweep": RULES, "compare": {"pairs": "all"}}).comparison.filter(metric="engagement")
    assert rows["baseline"].to_list() == ["throughput", "throughput", "bola"]
    assert rows["difference"][2] == pytest.approx(rows["difference"][1] - rows["difference"][0])


@pytest.mark.parametrize("pairs", ["baseline", "all"])
@pytest.mark.parametrize("sessions", [10, 30, 100, 300])
def test_the_answer_says_what_the_table_does(sessions, pairs):
    sweep = {"network.scale": [0.5, 1, 2], "player.abr": ["dashjs", "bola"]}
    result = twin.run({"sessions": sessions, "viewers": {"model": "none"}, "sweep": sweep, "compare": {"pairs": pairs}})
    rows = result.comparison.filter(metric="qoe_lin").to_dicts()
    for row, paragraph in zip(rows, result.answer[1:], strict=True):
        opening = paragraph.partition(": ")[2]
        if row["verdict"] in ("better", "worse"):
            assert opening.startswith("Choose the bola rule." if row["verdict"] == "better" else "Keep the baseline")
        else:
            saves = result.comparison.filter(variant=row["variant"], metric="delivered_gb")["verdict"][0] == "better"
            assert opening.startswith("Choose") == saves


@pytest.mark.parametrize("metric", ["startup_s", "vmaf", "latency_s", "mean_picture_kbps"])
def test_the_answer_can_be_about_any_metric_of_the_run(metric, capsys):
    video = {"ladder_kbps": [300, 900], "vmaf": [40, 70], "duration_s": 20}
    keys = {"sessions": 50, "video": video, "live": {}, "sweep": RULES, "compare": {"metrics": [metric]}}
    result, label = twin.run(SMALL | keys, out="a"), METRICS[metric].label
    print_result(result)
    assert MEANINGS[metric][0] in result.answer[0] or "no difference" in result.answer[0]
    assert re.search(rf"{label} +Difference", capsys.readouterr().out)
    assert f"{label}:" in Path("a/report.html").read_text()
    with pytest.raises(twin.TwinError, match="does not measure `origin_gb`"):
        twin.check(SMALL, {"compare.metrics": ["origin_gb"]})


def test_intervals_cover_the_truth():
    """A short form of the benchmark."""
    assert 0.89 <= coverage.independent(trials=100, traces=40, sessions=400)["engagement"] <= 0.99
