import polars as pl

import twin
from twin.demand.releases import backtest, blend, plain

REFERENCE_F1, REFERENCE_AVERAGE_PRECISION = 0.606, 0.660  # of a separately written XGBoost on the same folds
SEED_SD = 0.01  # what the trees' random draws alone do to F1


def test_the_default_is_no_worse_than_plain_xgboost_or_the_blend_on_the_anime_catalogue(data, monkeypatch):
    """Scores are means over seeds."""
    path, runs = data / "demand" / "anime_catalogue.parquet", []
    trials = [backtest.Trial("xgboost"), backtest.Trial("xgboost", "scikit-learn's"), backtest.Trial("blend")]
    monkeypatch.setattr(backtest, "make_trials", lambda *_: trials)
    for seed in range(3):
        for module in (blend, plain):
            monkeypatch.setitem(module.BOOSTING, "seed", seed)
        runs.append(twin.backtest("releases", path, columns={"views": "members"}, origin=[2021, 2023]))
    ours, *others = pl.concat(runs).group_by("model", "setting", maintain_order=True).mean().to_dicts()
    assert all(ours["f1"] >= other["f1"] for other in others)
    assert ours["f1"] >= REFERENCE_F1 - SEED_SD
    assert ours["average_precision"] >= REFERENCE_AVERAGE_PRECISION
