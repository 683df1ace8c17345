"""The ACTIVE videos: 90 days in, 28 out, with no inputs from the future."""

import pytest

from twin.demand.views import DEFAULT, MODELS
from twin.demand.views.backtest import replay, score
from twin.demand.views.panel import Panel
from twin.inputs.demand.view_series import read_view_series

# Median APE and WAPE of separately written models, on the same days
REFERENCES = {"last-value": (0.211, 0.258), "xgboost": (0.174, 0.227)}


def test_the_default_beats_the_simple_models_and_a_reference_xgboost(data):
    panel = Panel(**read_view_series(data / "demand" / "youtube_active_daily.parquet").arrays)
    names = (DEFAULT, "last-value", "recent-median")
    ours, last, median = (score(replay(MODELS[name](), panel, 90, 28, 28), panel, 90) for name in names)
    assert (last["median_ape"], last["wape"]) == pytest.approx(REFERENCES["last-value"], abs=0.0005)
    for error, reference in zip(("median_ape", "wape"), REFERENCES["xgboost"], strict=True):
        assert ours[error] < min(reference, last[error], median[error])
    assert 0.75 <= ours["coverage"] <= 0.85
