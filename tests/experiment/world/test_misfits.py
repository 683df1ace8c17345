import pytest

import twin
from tests.helpers import play


@pytest.mark.parametrize(("room_for_segment", "full_s"), [(True, 24), (False, 26)])
def test_a_start_buffer_is_either_reached_or_refused(room_for_segment, full_s):
    def startup_s(start_s, **keys):
        keys |= {"player__room_for_segment": room_for_segment, "player__start_buffer_s": start_s}
        sessions = play([(1000, 3000, 0)], player__abr="fixed", video__duration_s=200, **keys).sessions
        return sessions["startup_s"][0]

    assert startup_s(full_s) == pytest.approx(full_s / 10)  # 300 kbit/s over a link of 3,000
    with pytest.raises(twin.TwinError, match=rf"start_buffer_s: .*full at {full_s} s.*`player.buffer_s` to 28"):
        startup_s(27)
    assert startup_s(27, player__buffer_s=28) == pytest.approx(2.8)
