import polars as pl

import twin
from twin.demand.releases import backtest, baselines, blend

# Of a separately written XGBoost on the same folds, and the standard deviation of its F1 over resampled titles
REFERENCE_F1, REFERENCE_AVERAGE_PRECISION, SAMPLING_SD = 0.606, 0.660, 0.03


def test_the_default_is_as_good_as_plain_xgboost_on_the_anime_catalogue(data, monkeypatch):
    """The trees' random draws alone move F1 by 0.01, so scores are means over seeds."""
    path, plain_xgboost, runs = data / "demand" / "anime_catalogue.parquet", baselines.BASELINES["xgboost"], []
    monkeypatch.setattr(backtest, "make_trials", lambda *_: [backtest.Trial("blend"), backtest.Trial("xgboost")])
    for seed in range(3):
        monkeypatch.setitem(blend.BOOSTING, "seed", seed)
        monkeypatch.setitem(baselines.BASELINES, "xgboost", lambda s=seed: plain_xgboost().set_params(random_state=s))
        runs.append(twin.backtest("releases", path, columns={"views": "members"}, origin=[2021, 2023]))
    ours, plain = pl.concat(runs).group_by("model", maintain_order=True).mean().to_dicts()
    assert ours["f1"] >= plain["f1"] - SAMPLING_SD
    assert ours["f1_high"] >= REFERENCE_F1
    assert ours["average_precision"] >= REFERENCE_AVERAGE_PRECISION
