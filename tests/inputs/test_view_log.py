"""A row a view, as a scenario's demand."""

import pytest

from simulator.errors import TwinError
from tests.helpers import write
from twin.inputs.demand.view_log import read_view_log
from twin.inputs.dialect import Stated


def read(content, **columns):
    return read_view_log(write("views.csv", content), Stated(columns, block="demand"))


def test_the_header_gives_the_units():
    log = read("time_min,video,duration_ms\n0,a,60000\n10,a,60000")
    assert (log.times_s.tolist(), log.durations_s.tolist()) == ([0, 600], [60])
    assert read("time_s,video,video_duration\n0,a,60000", duration_ms="video_duration").durations_s.tolist() == [60]


def test_counts_of_views_are_not_replayed_as_one_view_each():
    with pytest.raises(TwinError, match=r'may count the row.s views.*`columns: \{views: ""\}` under `demand:`'):
        read("time_s,video,views\n0,a,100")
    assert len(read("time_s,video,views\n0,a,100", views="").times_s) == 1


def test_a_views_events_are_one_view():
    assert read("time_s,video,session_id\n5,a,1\n0,a,1\n7,a,2\n9,b,2").times_s.tolist() == [0, 7, 9]
