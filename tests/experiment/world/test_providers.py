"""Several providers: their shares, their own keys, steering and bills."""

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE, serve, verdicts, write

TWO = {"a": {"share": 0.7}, "b": {}}
VIEWS = [(10 * at, "x", 0) for at in range(360)]  # an hour
ERRORS = {"provider": "a", "day": 1205 / 86400, "hours": 1 / 3, "error_share": 1}


def shares(result):
    return (result.providers["delivered_gb"] / result.providers["delivered_gb"].sum()).to_list()


def slow_ones(result):
    """The requests that went to a provider with an RTT, with the time at which they were sent."""
    rows = result.segments.join(result.sessions["session", "start_s"], "session")
    rows = rows.filter(pl.col("first_byte_s") - pl.col("request_s") > 0.005)
    return rows.with_columns(time_s=pl.col("start_s") + pl.col("request_s"))


def test_viewers_are_split_by_share_and_each_provider_has_its_own_caches():
    result = serve(VIEWS, cdn__providers=TWO)
    assert shares(result) == pytest.approx([0.7, 0.3], abs=0.01)
    assert result.providers["origin_gb"].to_list() == pytest.approx([625e-6] * 2)


def test_one_provider_is_the_same_as_none():
    plain, named = (twin.run(SERVICE, {"cdn.providers": each}).summary for each in ({}, {"a": {}}))
    assert plain.equals(named)


def test_a_provider_may_set_any_key():
    own = {"edges": 3, "policy": "predicted", "shield": {}, "placement": "proportional", "capacity": "50%"}
    result = twin.run(SERVICE, {"demand.days": 2, "cdn.providers": {"a": own, "b": {}}}, out="out")
    a, b = (result.providers["origin_gb"] / result.providers["delivered_gb"]).to_list()[:2]
    assert a < b / 2
    assert result.summary["pushed_gb"].item() > 0
    assert not any("steady" in note for note in result.notes)
    assert twin.run(twin.load("out").scenario).summary.equals(result.summary)


def test_a_region_can_be_slower_at_one_provider():
    views = [(time, video, "ab"[time // 10 % 2]) for time, video, _ in VIEWS]
    providers = {"one": {"sites": {"b": {"rtt_ms": 200}}}, "two": {}}
    fixed, steered = (serve(views, cdn__providers=providers, cdn__steering=name) for name in ("fixed", "performance"))
    assert len(slow_ones(fixed)) == pytest.approx(len(fixed.segments) / 4, rel=0.05)
    assert slow_ones(steered).is_empty()
    assert shares(steered) == pytest.approx([0.25, 0.75], abs=0.02)


def test_fixed_steering_leaves_players_with_a_provider_that_fails():
    failed = {
        name: serve(VIEWS, cdn__providers=TWO, cdn__incidents=[ERRORS], cdn__steering=name).sessions
        for name in ("fixed", "failover")
    }
    assert failed["fixed"]["failed"].mean() == pytest.approx(0.7 / 3, abs=0.01)
    assert not failed["failover"]["failed"].any()
    met = failed["failover"].filter(pl.col("errors") > 0)
    assert set(met["errors"]) == {4}  # all of its retries, and then the other provider
    assert 1200 <= met["start_s"].min() <= met["start_s"].max() <= 1260  # until the next probe


def test_a_player_learns_of_a_change_when_its_manifest_expires():
    providers = {"a": {"share": 1}, "b": {"rtt_ms": 10, "download_mbps": 20}}
    slow = [{"provider": "a", "day": 100 / 86400, "mbps": 2}]
    keys = {"cdn__providers": providers, "cdn__incidents": slow, "cdn__steering": "performance", "days": 1}
    for ttl_s, moved_s in ((300, 300), (50, 150)):
        result = serve([(0, "x", 0)], video__duration_s=600, cdn__steering_ttl_s=ttl_s, **keys)
        assert slow_ones(result)["time_s"].min() == pytest.approx(moved_s, abs=6)


def test_a_session_fails_when_every_provider_does():
    result = serve(VIEWS, cdn__providers=TWO, cdn__incidents=[ERRORS | {"provider": None}])
    assert set(result.sessions.filter("failed")["errors"]) == {8}


def test_a_provider_may_lose_all_its_edges():
    providers = {"a": {"share": 1, "outages": [{"day": 1205 / 86400, "hours": 1 / 3}]}, "b": {}}
    result = serve([(time, video, "s") for time, video, _ in VIEWS], cdn__providers=providers)
    assert not result.sessions["failed"].any()
    assert shares(result) == pytest.approx([2 / 3, 1 / 3], abs=0.02)


def test_steering_is_worth_something_in_an_incident():
    trouble = [{"provider": "a", "day": 0.8, "hours": 4, "mbps": 0.4}]
    keys = {"cdn.providers": TWO, "cdn.incidents": trouble, "sweep": {"cdn.steering": ["fixed", "performance"]}}
    assert verdicts(twin.run(SERVICE, keys), "engagement") == {"performance": "better"}


FREE = {"origin_gb": 0, "storage_gb_month": 0}
HOUR_GB, MONTH_HOURS = 360 * 625e-6, 720


@pytest.mark.parametrize(
    ("prices", "cost"),
    [
        ({"edge_gb": 2}, 2 * HOUR_GB),
        ({"edge_gb": 2, "commit_gb_month": 0.5 * MONTH_HOURS * HOUR_GB}, 2 * HOUR_GB),
        ({"edge_gb": 2, "commit_gb_month": 3 * MONTH_HOURS * HOUR_GB}, 6 * HOUR_GB),
        ({"p95_mbps_month": 1440}, 1440 * 0.5 / MONTH_HOURS),
    ],
)
def test_a_bill(prices, cost):
    assert serve(VIEWS, days=1 / 24, cdn__prices=FREE | prices).summary["cost"].item() == pytest.approx(cost)


def test_cheapest_steering_uses_up_a_commitment_first():
    committed = {"edge_gb": 2, "commit_gb_month": 0.4 * MONTH_HOURS * HOUR_GB}
    providers = {"a": {"prices": committed}, "b": {"prices": {"edge_gb": 1}}}
    result = serve(VIEWS, days=1 / 24, cdn__prices=FREE, cdn__providers=providers, cdn__steering="cheapest")
    assert shares(result) == pytest.approx([0.4, 0.6], abs=0.02)
    assert result.summary["cost"].item() == pytest.approx(result.providers["cost"].sum())
    assert result.summary["cost"].item() == pytest.approx(HOUR_GB * (0.4 * 2 + 0.6), rel=0.02)


def test_a_users_function_steers():
    write("mine.py", "def steer(region, day, providers):\n    return 'a' if day < 0.25 / 24 else {'b': 1}\n")
    result = serve(VIEWS, cdn__providers=TWO, cdn__steering="mine.py:steer")
    assert shares(result) == pytest.approx([0.25, 0.75], abs=0.01)


@pytest.mark.parametrize(("body", "said"), [("return 'c'", "returned 'c'"), ("return 1 / 0", "line 2: ZeroDivision")])
def test_its_mistakes_are_named(body, said):
    write("mine.py", f"def steer(region, day, providers):\n    {body}\n")
    with pytest.raises(twin.TwinError, match=said):
        serve(VIEWS, cdn__providers=TWO, cdn__steering="mine.py")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"providers": {"a": {"share": 0.7}, "b": {"share": 0.7}}}, "add up to 1.4"),
        ({"providers": {"a": {"capacty": "1GB"}}}, "cdn.providers.a.capacty: Unknown key"),
        ({"providers": {"a": {"steering": "fixed"}}}, "same for all providers"),
        ({"providers": {"a": {"sites": 3}}}, "cdn.providers.a.sites"),
        ({"providers": TWO, "steering": "fastest"}, "No steering is named"),
        ({"providers": TWO, "incidents": [ERRORS | {"provider": "c"}]}, "no such provider"),
        ({"incidents": [{"day": 0.5}]}, "Say what goes wrong"),
        ({"incidents": [{"day": 5, "mbps": 1}]}, "over by then"),
        ({"steering": "fixed"}, "only one provider"),
        ({"sites": {"0": {"share": 1}}}, "add up to 1"),
    ],
)
def test_refusals(keys, said):
    with pytest.raises(twin.TwinError, match=said):
        twin.check(SERVICE, {"cdn": keys})


def test_cheapest_uses_up_a_commitment_however_early_the_traffic_comes():
    providers = {"a": {"prices": {"edge_gb": 0.001}}, "b": {"prices": {"commit_gb_month": 30 * 0.15}}}
    result = serve(VIEWS, days=1, cdn__providers=providers, cdn__steering="cheapest")
    assert result.providers["delivered_gb"].to_list() == pytest.approx([0.075, 0.15], abs=0.005)


def test_a_percentile_bill_of_a_few_hours_is_not_judged():
    keys = {"cdn.prices.p95_mbps_month": 1, "sweep": {"video.max_kbps": [None, 1000]}, "demand.warmup_days": 0.5}
    short, whole = (twin.run(SERVICE, keys | {"demand.days": days}) for days in (0.6, 1.5))
    assert "95th percentile" in short.comparison.filter(metric="cost")["reason"].item()
    assert [*verdicts(short, "cost").values(), *verdicts(whole, "cost").values()] == ["unknown", "trade-off"]


@pytest.mark.parametrize(
    ("own", "says"),
    [
        ({"incidents": [{"provider": "b", "day": 0.9, "error_share": 1}]}, "names another provider"),
        ({"prices": {"p95_mbps_month": 1, "edge_gb": 0.1}}, "has no `edge_gb`"),
    ],
)
def test_a_providers_key_that_would_mislead_is_refused(own, says):
    with pytest.raises(twin.TwinError, match=says):
        twin.check(SERVICE, {"cdn.providers": {"a": own, "b": {}}})
