import pytest

import twin
from twin.api import uploads
from twin.demand.uploads.hawkes import GenreHawkes


def test_the_backtest_reproduces_separately_written_baselines_and_the_default_beats_the_papers_model(data):
    rows = twin.backtest("uploads", data / "demand/bilibili_uploads.parquet", model="hawkes", genres="first-tag")
    errors = {name: (100 * part["error"]).to_list() for (name,), part in rows.group_by("model")}
    known = {"hawkes": [16.4, 27.5], "poisson": [18.9, 30.4], "last-week": [13.0, 13.0], "straight-line": [20.7, 11.4]}
    for name, wanted in known.items():
        assert errors[name] == pytest.approx(wanted, abs=0.1)
    for rival in ("hawkes", "poisson"):
        assert all(ours < theirs for ours, theirs in zip(errors["trend-hawkes"], errors[rival], strict=True))
    assert sum(errors["trend-hawkes"]) < sum(errors["straight-line"])


def test_the_reference_fit(data):
    history = uploads._recent(data / "demand/bilibili_uploads.parquet", None, 90, "first-tag", None)[0]
    estimate = GenreHawkes().fit(history.window(history.start + 38, 30)).estimates[history.genres.index("miku")]
    assert estimate.values == pytest.approx([11.397, 0.615, 19.760], rel=2e-3)
    assert estimate.log_likelihood == pytest.approx(2219.938, abs=0.05)


def test_real_tags_fall_into_genres_that_a_person_would_name(data):
    genres = twin.fit.uploads(data / "demand/youtube_channel_uploads.parquet").genres
    assert {"sql", "devops", "python"} <= set(genres["genre"])
    assert "kubernetes" in genres.filter(genre="devops")["tags"].item()
    assert not genres["genre"].str.contains("=").any()
