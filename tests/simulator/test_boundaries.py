"""The player alone, as plain Python, driven through its two boundaries. Each figure can be worked out by hand."""

import math

import numpy as np
import pytest

from simulator import engine, player
from simulator.abr.rule import Action, observe
from simulator.arrays import new_record
from simulator.encoding import generate
from simulator.journal import new_journal
from simulator.network import pack_traces
from simulator.request import FROM_EDGE, FROM_ORIGIN, Response
from simulator.session import CHOOSE, DONE, FETCH_HEADER, FETCH_MEDIA, PLAN, World
from simulator.settings import SETTINGS
from simulator.titles import pack_titles
from simulator.trace import Trace
from simulator.viewer import BEHAVIOUR, SENSITIVITY

BUFFERS = dict.fromkeys(("buffer_s", "top_buffer_s", "long_top_buffer_s"), 4.0)


class Driver:
    """A 10 s video in segments of 2 s at 500 or 2,000 kbit/s, on a link of 1,000 kbit/s with an RTT of 0.1 s."""

    def __init__(self, **settings):
        settings |= BUFFERS | {
            "payload_share": 1,
            "timeout_s": math.inf,
            "first_byte_timeout_s": math.inf,
            "rtt_moves_trace": True,
            "fast_half_life_s": 3,
            "slow_half_life_s": 8,
        }
        self.world = World(
            np.array([new_record(SETTINGS, **settings)], SETTINGS),
            new_record(BEHAVIOUR),
            np.zeros(1, SENSITIVITY),
            *pack_traces([Trace(np.array([1e3]), np.array([1000.0]), np.array([100.0]))], 0),
            *pack_titles([generate([500, 2000], 2, 10, variation=0, seed=0)]),
            np.zeros((1, 0), np.uint8),
        )
        self.journal = new_journal()
        (self.session,), (self.memory,) = engine.new_slots(self.world, 1)
        player.begin(self.session, self.memory, new_record(PLAN, max_kbps=math.inf, patience=1, video=7), self.world)

    def observe(self):
        """At the next choice, or None if the session has ended."""
        if player.run_to_choice(self.session, self.memory, self.world, self.journal):
            return observe(self.session, self.world.settings[0], self.world.videos).player
        return None

    def act(self, *action):
        assert self.observe()
        player.act(self.session, self.world.settings[0], Action(*action))

    def request(self):
        if player.due_phase(self.session) != FETCH_MEDIA:
            player.resume(self.session, self.memory, self.world, self.journal, math.inf, FETCH_MEDIA)
        return player.next_request(self.session, self.world)


def test_an_observation_shows_what_the_last_action_led_to():
    driver = Driver()
    assert (driver.observe().time_s, driver.observe().samples) == (0, 0)
    driver.act(0)
    seen = driver.observe()
    assert (seen.time_s, seen.segment, seen.buffer_s, seen.sample_kbps) == pytest.approx((1.1, 1, 2, 1000))
    driver.act(1)
    seen = driver.observe()
    assert (seen.time_s, seen.rung, seen.buffer_s, seen.stall_s) == pytest.approx((5.2, 1, 2, 2.1))


def test_a_full_buffer_puts_off_the_next_choice():
    driver, times_s = Driver(), []
    while seen := driver.observe():
        times_s.append(seen.time_s)
        driver.act(0)
    assert times_s == pytest.approx([0, 1.1, 2.2, 3.3, 5.1])  # at 4.4 s it holds 4.7 s, of the 4 s allowed
    assert (driver.session.phase, driver.session.outcome.wall_s) == (DONE, pytest.approx(11.1))


def test_an_action_may_delay_its_request_or_replace_a_buffered_segment():
    driver = Driver()
    driver.act(0, 0.5)
    assert driver.request().time_s == 0.5
    for _ in range(2):
        driver.act(0)
    driver.act(1, 0.0, 1.0)  # the playhead is at 2.2 s
    assert (driver.request().segment, driver.request().rung) == (1, 1)


def test_headers_come_before_the_first_choice_and_each_new_rung():
    driver, phases = Driver(manifest_bytes=1250, init_bytes=1250), []
    assert (driver.session.phase, driver.observe().time_s) == (FETCH_HEADER, pytest.approx(0.11))
    for rung in (0, 0, 1):
        driver.act(rung)
        phases.append(driver.session.phase)
    assert phases == [FETCH_HEADER, FETCH_MEDIA, FETCH_HEADER]


@pytest.mark.parametrize(
    ("response", "arrival_s"),
    [(Response(FROM_EDGE, 0, 0), 1.1), (Response(FROM_ORIGIN, 0.3, 0.4), 1.4), (Response(FROM_ORIGIN, 0.3, 5), 5.1)],
)
def test_a_response_adds_its_wait_and_limits_the_rate(response, arrival_s):
    driver = Driver()
    driver.act(0)
    request = driver.request()
    assert (request.video, request.segment, request.rung, request.bytes) == (7, 0, 0, 125_000)
    player.respond(driver.session, request, response)
    assert (driver.observe().time_s, driver.session.phase) == (pytest.approx(arrival_s), CHOOSE)
    assert driver.session.outcome.source_bytes[response.source] == 125_000
