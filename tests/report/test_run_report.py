import json
import re
from dataclasses import replace

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE
from twin.cli.results import print_result
from twin.report.run import notebook_html, run_report
from twin.report.run.standings import Standings

HOSTILE = "<img src=x onerror=a()><a href='evil'>"
RULES = {"player.abr": ["throughput", "bola"]}


@pytest.fixture(scope="module")
def service(run):
    """A CDN under two conditions, with markup in a label of each kind."""
    return run(
        demand={"days": 2, "videos": 20, "uploads_per_day": 2, "views_per_day": 60},
        replications=5,
        cdn={"edges": 1},
        sweep={
            "network": {"mobile": {"traces": ["lte", "3g"]}, "</script>" + HOSTILE: {"traces": ["broadband"]}},
            "player": {"plain": {"abr": "throughput"}, HOSTILE: {"abr": "bola"}},
            "cdn.policy": ["lru", "fifo"],
        },
    )


def figures(page):
    found = re.findall(r'<figcaption><span>(.*?)</span>.*?application/json">(.*?)</script>', page, re.S)
    return {caption: json.loads(figure) for caption, figure in found}


def test_every_figure_draws_offline_and_names_stay_text(service, browse):
    seen = browse(run_report(service))
    assert (seen["errors"], seen["requests"], seen["injected"]) == ([], [], 0)
    captions = " | ".join(figure["caption"] for figure in seen["first"])
    for wanted in ("Engagement, points", "against cost", "Retention", "by network", "From the origin", "Typical"):
        assert wanted in captions
    assert all(figure["marks"] for figure in seen["first"] + seen["second"])
    assert any("<img src=x" in name for figure in seen["first"] for name in figure["legend"])
    assert len(set(seen["menus"])) == 1 and seen["menus"][0] != "mobile"
    assert seen["first"][0]["x"] != seen["second"][0]["x"]
    assert seen["saved"] == ["Engagement, points.svg"]


def test_the_front_is_exactly_the_variants_that_none_beats(sweep):
    points = sweep.summary.select("variant", "engagement", "delivered_gb").rows()
    unbeaten = {
        name
        for name, gain, cost in points
        if not any(more >= gain and less <= cost and (more, less) != (gain, cost) for _, more, less in points)
    }
    data = figures(run_report(sweep))["Engagement against traffic"]["data"]
    assert set(next(trace for trace in data if trace["name"] == "Pareto front")["text"]) == unbeaten


def test_retention_averages_to_engagement(run):
    result = run(sessions=400)
    (curve,) = figures(run_report(result))["Retention"]["data"]
    area = sum((right - left) * y for left, right, y in zip(curve["x"], curve["x"][1:], curve["y"], strict=False))
    assert area / 1e4 == pytest.approx(result.summary["engagement"][0], abs=0.02)


def test_heat_map_cells_are_the_summarys(run):
    result = run(sweep=RULES | {"player.buffer_s": [8, 12, 30]})
    (cells,) = figures(run_report(result))["Engagement, %"]["data"]
    for name, value in result.summary.select("variant", "engagement").rows():
        rule, buffer = name.split("/")
        assert cells["z"][cells["y"].index(buffer)][cells["x"].index(rule)] == pytest.approx(100 * value, rel=1e-5)


def test_all_pairs_are_ranked_against_the_baseline_alone(run):
    standings = Standings(run(sweep={"player.abr": ["throughput", "bola", "bba"]}, compare={"pairs": "all"}))
    against = {entry.name: {row["baseline"] for row in entry.against.values()} for entry in standings.entries}
    assert against == {"throughput": set(), "bola": {"throughput"}, "bba": {"throughput"}}


def test_missing_intervals_are_not_drawn(service):
    blank = service.comparison.with_columns(low=pl.lit(None), high=pl.lit(None), verdict=pl.lit("unknown"))
    (trace,) = figures(run_report(replace(service, comparison=blank)))["Engagement, points"]["data"]
    assert trace["error_x"]["array"] == [None] * 3 and None not in trace["x"]


def test_a_large_sweep_stays_small_everywhere(sweep, capsys):
    page, leader = run_report(sweep), sweep.summary.sort("engagement", descending=True, maintain_order=True)[0, 0]
    assert len(page.encode()) < 10e6 and max(len(figure["data"]) for figure in figures(page).values()) <= 20
    print_result(sweep)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 75 and max(map(len, printed.splitlines())) <= 100
    assert "12 of 200" in printed and leader in printed and "baseline" in printed
    assert leader in notebook_html(sweep) and len(notebook_html(sweep)) < 10_000


def test_a_notebook_gets_no_markup_from_names(service):
    shown = notebook_html(service)
    assert "&lt;img" in shown and "<img" not in shown and "script>" not in shown


def test_the_terminal_wraps_long_names_between_words(run, capsys):
    words = ["extraordinarily", "conservative", "buffer", "management", "for", "underground", "commuters"] * 2
    print_result(run(sweep={"player": {"usual": {}, "-".join(words): {"buffer_s": 8}}}))
    tables = capsys.readouterr().out.partition("Differences are")[0]
    assert max(map(len, tables.splitlines())) <= 100
    assert all(tables.count(word) >= 6 for word in words) and "…" not in tables


def test_viewer_models_read_side_by_side(run, capsys):
    result = run(sweep=RULES | {"player.buffer_s": [8, 12, 20, 30], "viewers.model": ["population", "none"]})
    print_result(result)
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("bola/buffer_s=8 "))
    values = dict(result.summary.select("variant", "engagement").rows())
    wanted = [f"{100 * values[f'bola/buffer_s=8/{model}']:.2f} %" for model in ("population", "model=none")]
    assert re.findall(r"[\d.]+ %", row) == wanted
    assert "Viewer models, side by side" in run_report(result)


def test_the_gain_of_pairing_is_in_replications_with_a_cdn(run):
    rules = {"sweep": {"player.abr": ["throughput", "bola"]}}
    assert "times the sessions" in run_report(run(**rules))
    assert "times the replications" in run_report(run(**SERVICE | rules))


@pytest.mark.parametrize(
    ("name", "smaller", "label"),
    [
        ("household", {"sessions": 60}, "Fairness"),
        ("edge-sizing", {"demand.views_per_day": 50, "demand.videos": 20, "viewers.model": "population"}, "Cost"),
    ],
)
def test_a_bundled_scenario_answers_its_own_question(name, smaller, label, capsys):
    result = twin.run(name, smaller, out=False)
    print_result(result)
    printed = capsys.readouterr().out
    assert re.search(f"Variant +{label} +Difference.*Verdict", printed) and "GB" not in printed
    assert f"\n{label}: " in printed and f"{label}: " in run_report(result)
    assert result.answer[0].startswith(label)


def test_a_metric_that_is_asked_for_and_not_measured_is_refused(run):
    with pytest.raises(twin.TwinError, match="does not measure `origin_gb`"):
        run(compare={"metrics": "origin_gb"})
