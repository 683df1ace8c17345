import pytest

from twin.inputs.logs import read_log


@pytest.mark.parametrize(
    ("name", "columns", "views", "viewers"),
    [
        ("kuairand_views", {}, 21_922, 443),
        ("mars_views", {}, 58_505, 7_074),
        ("mooc_views", {"order": "video"}, 19_389, 2_651),
        ("waterloo4_ratings", {"video": "session", "watch_percent": "rating"}, 27_900, 62),
    ],
)
def test_public_tables_read_whole(data, name, columns, views, viewers):
    read = read_log(data / "engagement" / f"{name}.csv.gz", columns=columns).views.collect()
    assert (len(read), read["viewer"].n_unique()) == (views, viewers)
