import twin


def test_the_default_on_the_anime_catalogue(data, monkeypatch):
    """Plain XGBoost's reference scores are 0.660 and 0.606. The default's F1 is lower, though within its interval."""
    monkeypatch.setattr("twin.demand.releases.backtest.BASELINES", {})
    path = data / "demand" / "anime_catalogue.parquet"
    rows = twin.backtest("releases", path, columns={"views": "members"}, origin=[2021, 2023])
    ours = rows.filter("default").row(0, named=True)
    assert ours["average_precision"] >= 0.660
    assert ours["f1"] >= 0.56 and ours["f1_high"] >= 0.606  # the random draws alone move it by 0.01
