from twin.report.styles import told_apart


def test_series_differ_in_more_than_colour_and_keep_their_other_settings():
    curves = told_apart([{"marker": {"size": 5}}] * 12)
    assert len({curve["marker"]["symbol"] for curve in curves}) == 12
    assert len({curve["line"]["dash"] for curve in curves[:4]}) == 4  # as many as there are optimisers
    assert {curve["marker"]["size"] for curve in curves} == {5}
    assert len({bars["marker"]["pattern"]["shape"] for bars in told_apart([{"type": "bar"}] * 3)}) == 3
