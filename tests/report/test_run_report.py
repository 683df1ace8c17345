import json
import re
from dataclasses import replace

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE
from twin.cli.results import print_result
from twin.report.run import run_report
from twin.report.run.standings import Standings

RULES = {"player.abr": ["throughput", "bola"]}


def figures(page):
    found = re.findall(r'<figcaption><span>(.*?)</span>.*?application/json">(.*?)</script>', page, re.S)
    return {caption: json.loads(figure) for caption, figure in found}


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
    (cells,) = figures(run_report(result))["Engagement, %, across the sweep"]["data"]
    for name, value in result.summary.select("variant", "engagement").rows():
        rule, buffer = name.split("/")
        assert cells["z"][cells["y"].index(buffer)][cells["x"].index(rule)] == pytest.approx(100 * value, rel=1e-5)


def test_all_pairs_are_ranked_against_the_baseline_alone(run):
    standings = Standings(run(sweep={"player.abr": ["throughput", "bola", "bba"]}, compare={"pairs": "all"}))
    against = {entry.name: {row["baseline"] for row in entry.against.values()} for entry in standings.entries}
    assert against == {"throughput": set(), "bola": {"throughput"}, "bba": {"throughput"}}


def test_missing_intervals_are_not_drawn(service):
    blank = service.comparison.with_columns(low=pl.lit(None), high=pl.lit(None), verdict=pl.lit("unknown"))
    (trace,) = figures(run_report(replace(service, comparison=blank)))["Difference in engagement"]["data"]
    assert trace["error_x"]["array"] == [None] * 3 and None not in trace["x"]


def test_a_large_sweep_stays_small_everywhere(sweep, capsys):
    page, leader = run_report(sweep), sweep.summary.sort("engagement", descending=True, maintain_order=True)[0, 0]
    assert (
        len(page.encode()) < 10e6 and max(len(figure["data"]) for figure in figures(page).values()) <= 3 * 8 + 2
    )  # a session of 8 variants
    print_result(sweep)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 75 and max(map(len, printed.splitlines())) <= 100
    assert "12 of 200" in printed and leader in printed and "baseline" in printed
    assert leader in sweep._repr_html_() and len(sweep._repr_html_()) < 10_000


def test_a_notebook_gets_no_markup_from_names(service):
    shown = service._repr_html_()
    assert "&lt;img" in shown and "<img" not in shown and "script>" not in shown


def test_the_terminal_wraps_long_names_between_words(run, capsys):
    words = ["extraordinarily", "conservative", "buffer", "management", "for", "underground", "commuters"] * 2
    print_result(run(sweep={"player": {"usual": {}, "-".join(words): {"buffer_s": 8}}}))
    tables = capsys.readouterr().out.partition("Differences are")[0].partition("Rests on")[2]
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
    assert re.search(f"Variant +{label}.* +Difference.*Verdict", printed) and "Origin, GB" not in printed
    assert f"\n{label}: " in printed and f"<b>{label}:</b>" in run_report(result)
    assert printed.split()[:6] == result.answer[0].split()[:6]


def test_a_metric_that_is_asked_for_and_not_measured_is_refused(run):
    with pytest.raises(twin.TwinError, match="does not measure `origin_gb`"):
        run(compare={"metrics": "origin_gb"})


def test_cost_has_a_unit_a_period_and_prices_and_a_percentage_has_its_size(run):
    cdn = {"edges": 2, "capacity": "50%", "prices": {"origin_gb": 0.03}}
    video = {"ladder_kbps": [800], "duration_s": 100}
    demand = {"days": 3, "warmup_days": 1, "videos": 10, "uploads_per_day": 0, "views_per_day": 100}
    result = run(demand=demand, cdn=cdn, video=video, currency="EUR", replications=1)
    page = run_report(result)
    assert "Cost, EUR for 2 days" in page and "0.03 a GB from the origin" in page and "(placeholders)" not in page
    (megabytes,) = re.findall(r"^50% is ([\d.]+)MB an edge$", result.about["basis"]["caches"])
    assert float(megabytes) == pytest.approx(50, rel=0.05)


def test_a_cdf_is_that_of_the_sessions(run):
    result = run(sessions=3000, record="sessions")
    for caption, name in (("CDF of bitrate", "mean_bitrate_kbps"), ("QoE CDF", "qoe_lin"), ("start-up", "startup_s")):
        (curve,), values = result.plot(caption).data, result.sessions[name].drop_nulls()
        assert values.min() - 1e-3 <= min(curve.x) and max(curve.x) <= values.max() * (1 + 1e-5)
        for share in (0.1, 0.5, 0.9):
            drawn = next(x for x, y in zip(curve.x, curve.y, strict=True) if y >= 100 * share)
            assert drawn == pytest.approx(values.quantile(share), rel=0.04, abs=0.04)


def test_bitrate_against_stalls_has_the_summarys_intervals(run):
    result = run(sweep=RULES)
    for point, row in zip(result.plot("bitrate against stalls").data, result.summary.to_dicts(), strict=True):
        assert point.x[0] + point.error_x.array[0] == pytest.approx(100 * row["stall_ratio_high"], rel=1e-4)
        assert point.y[0] - point.error_y.arrayminus[0] == pytest.approx(row["mean_bitrate_kbps_low"], rel=1e-4)


def test_every_figure_can_be_plotted_under_each_condition(service):
    loaded = twin.load(service.folder)
    assert len(loaded.figures) == len(set(loaded.figures)) > 15
    assert all(loaded.plot(caption).data for caption in loaded.figures)
    assert "Condition: mobile" in loaded.plot("Retention", "mobile").layout.title.subtitle.text
    for name, condition, said in (
        ("CDF", None, "Several"),
        ("pie", None, "No figure"),
        ("Retention", "mobil", "mobile"),
    ):
        with pytest.raises(twin.TwinError, match=said):
            loaded.plot(name, condition)


@pytest.mark.parametrize("world", [{"sessions": 200}, SERVICE | {"cdn": {"edges": 2, "origin_mbps": 1}}])
def test_the_worst_session_is_the_worst_of_all_replications_under_every_variant(run, world):
    networks = {"mobile": {"traces": ["3g"]}, "slow": {"traces": ["3g"], "scale": 0.3}}
    sweep = {"network": networks, "player.abr": ["throughput", "bola", "l2a", "lolp"], "player.buffer_s": [8, 20]}
    result = run(**world | {"sweep": sweep, "record": "sessions"})
    worst = dict(result.sessions.group_by("variant").agg(pl.max("stall_s")).rows())
    shown = result.examples.group_by("example", "variant").agg(pl.sum("stall_s"), pl.any("lacks_cdn"))
    own = shown.filter(pl.col("example") == "Most stalling under " + pl.col("variant"))
    assert {name.partition("/")[0] for name in own["variant"]} == set(networks) and not own["lacks_cdn"].any()
    assert own["stall_s"].to_list() == pytest.approx([worst[name] for name in own["variant"]], rel=0.01)
    assert own["stall_s"].max() == pytest.approx(max(worst.values()), rel=0.01)
    assert set(shown.group_by("example").len()["len"]) == {8}
    assert not shown.filter(pl.col("example").str.contains("typical"))["lacks_cdn"].any()
