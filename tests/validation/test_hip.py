import numpy as np

import twin
from benchmarks.hip import ORIGIN, load_active, rmse_ratios
from twin.demand.views.hip import Hip, scored
from twin.demand.views.hip_solver import PARAMETERS


def test_the_authors_curves_and_scores_are_reproduced(data):
    _, stored, curves = load_active(data / "demand")
    for days in (7, 14, 28):
        np.testing.assert_allclose(curves[:, ORIGIN : ORIGIN + days].sum(axis=1), stored[f"hip_sum{days}"], rtol=1e-9)
    settled = stored.filter(stored["theta"].is_between(1, 30), stored["endo"] < 5)  # their sum has converged
    ours = scored(settled.select(PARAMETERS).to_numpy())
    np.testing.assert_allclose(ours.select("endogenous", "viral"), settled.select("endo", "viral"), rtol=1e-2)


def test_fits_are_as_close_as_the_authors(data):
    panel, _, curves = load_active(data / "demand")
    rows = np.arange(0, len(curves), 12)
    past = panel.take(rows).until(ORIGIN)
    assert np.mean(rmse_ratios(Hip().fit(past), past, curves[rows]) <= 1.01) >= 0.99


def test_kernels_stay_power_laws_on_bilibili(data):
    fitted = twin.fit.views(data / "demand/bilibili_daily.parquet", model="hip", cumulative=True, driver="danmaku")
    typical = fitted.model.videos.select("C", "theta").median().row(0, named=True)
    assert typical["C"] < 10
    assert typical["theta"] < 5
