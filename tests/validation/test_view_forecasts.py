"""The ACTIVE videos: 90 days in, 28 out, with no inputs from the future."""

import pytest

from twin.demand.views import DEFAULT, MODELS
from twin.demand.views.backtest import replay, score
from twin.demand.views.panel import Panel
from twin.inputs.demand.view_series import read_view_series


def test_the_default_beats_the_measured_baselines(data):
    panel = Panel(**read_view_series(data / "demand" / "youtube_active_daily.parquet").arrays)
    ours, last = (score(replay(MODELS[name](), panel, 90, 28, 28), panel, 90) for name in (DEFAULT, "last-value"))
    assert (last["median_ape"], last["wape"]) == pytest.approx((0.211, 0.258), abs=0.0005)
    assert ours["median_ape"] <= 0.165
    assert ours["wape"] <= 0.225
    assert 0.75 <= ours["coverage"] <= 0.85
