"""The screen: the playhead, stalls, and the viewer who may leave or seek. It reads the stream, and never changes it."""

import math

import numpy as np

from simulator import viewer as viewing
from simulator.arrays import Floats, Record, record_type
from simulator.jit import compiled
from simulator.journal import Journal, log_stretch
from simulator.stream import NO_RUNG, buffered_rung, playable_s
from simulator.titles import segment_at, segment_end_s

STARTING, PLAYING, STALLED, SEEKING, JUMPING, ENDED = range(6)
INSTANT_S = 1e-6  # anything shorter is rounding
SLIP_S = 0.01  # a browser rounds its buffer down, so for a player that watches that, exactly enough is too little

SCREEN = record_type(
    session=np.int64,
    logged=np.bool_,  # in the journal
    state=np.int64,
    leave_s=np.float64,  # the position at which the session ends
    position_s=np.float64,
    rate=np.float64,
    steered_by_s=np.float64,  # the error in a live stream's latency that set the rate
    empty=np.bool_,
    waited_s=np.float64,
    may_jump=np.bool_,  # by a seek, or to the live edge
    jumps=np.int64,
    next_seek_s=np.float64,  # in seconds played
    rng_state=np.int64,  # that draws the seeks
    # A stretch is played at one rung, without a stall or a jump.
    stretch_start_s=np.float64,
    stretch_end_s=np.float64,
    # What is showing
    segment=np.int64,
    segment_end_s=np.float64,
    rung=np.int64,
    kbps=np.float64,
    picture_kbps=np.float64,
    log_picture=np.float64,
    vmaf=np.float64,
    viewer=viewing.VIEWER,
)


@compiled
def open_screen(screen: Record, title: Record, plan: Record, settings: Record) -> None:
    screen.session, screen.logged, screen.rng_state = plan.session, plan.logged, plan.seek_seed
    screen.rate, screen.rung = 1.0, NO_RUNG
    screen.may_jump = settings.seeks_per_minute > 0 or settings.is_live
    whole_s = segment_at(title, plan.join_s) * title.segment_s  # without chunks, a player starts on a whole segment
    place_playhead(screen, title, plan.join_s if settings.chunk_s < math.inf else whole_s)
    screen.leave_s = min(screen.position_s + plan.watch_s, title.duration_s) if plan.watch_s else title.duration_s
    plan_next_seek(screen, settings.seeks_per_minute)


@compiled
def buffer_s(screen: Record, stream: Record) -> float:
    """The seconds of content that are buffered ahead of the playhead."""
    level_s: float = max(stream.buffered_s - screen.position_s, 0.0)
    return level_s


@compiled
def needed_s(screen: Record, settings: Record) -> float:
    """The buffer with which a waiting screen starts to play."""
    level_s: float = settings.resume_buffer_s if screen.state == STALLED else settings.start_buffer_s
    return level_s + (SLIP_S if settings.reserve_s > 0 and level_s > 0 else 0.0)


@compiled
def watch(
    screen: Record,
    stream: Record,
    outcome: Record,
    behaviour: Record,
    videos: Floats,
    journal: Journal,
    now_s: float,
    until_s: float,
) -> float:
    """Let time pass until `until_s`, or until the session ends or the viewer seeks. Returns the time then."""
    while now_s < until_s:
        if screen.state == PLAYING:
            position_s = screen.position_s + (until_s - now_s) * screen.rate
            if position_s <= screen.stretch_end_s:
                screen.position_s = position_s
                return until_s
            now_s += (screen.stretch_end_s - screen.position_s) * (1 / screen.rate)
            screen.position_s = screen.stretch_end_s
            end_stretch(screen, outcome, journal)
            begin_stretch(screen, stream, outcome, behaviour, videos)
        elif screen.state >= JUMPING:
            break
        else:
            span_s = wait(screen, outcome, behaviour, journal, until_s - now_s)
            now_s = until_s if span_s == until_s - now_s else now_s + span_s
    return now_s


@compiled
def begin_stretch(screen: Record, stream: Record, outcome: Record, behaviour: Record, videos: Floats) -> None:
    viewer, position_s = screen.viewer, screen.position_s
    if screen.waited_s > 0:
        if screen.rung >= 0 and screen.waited_s > INSTANT_S:
            viewing.remember_stall(viewer, behaviour, screen.waited_s)
        screen.waited_s = 0.0
    if viewer.patience_left <= 0 or position_s >= screen.leave_s:
        screen.state = ENDED
    elif position_s >= playable_s(stream):
        screen.state = STALLED
    elif outcome.played_s >= screen.next_seek_s:
        screen.state = JUMPING
    else:
        if position_s >= screen.segment_end_s:
            show_next_segment(screen, stream, outcome, behaviour, videos)
        end_s = min(screen.segment_end_s, playable_s(stream), screen.leave_s)
        screen.stretch_end_s = sit_through(screen, behaviour, end_s) if behaviour.quits else end_s


@compiled
def sit_through(screen: Record, behaviour: Record, end_s: float) -> float:
    """How far the viewer stays. Only a jump could cut the stretch short, so otherwise all its ticks are met at once."""
    viewer = screen.viewer
    at_s: float = screen.position_s
    while True:
        viewing.reach(viewer, behaviour, at_s)
        stop_s: float = min(end_s, viewer.tick_end_s)
        stays_s = viewing.endure_playing(viewer, behaviour, stop_s - at_s)
        if viewer.patience_left <= 0:
            return at_s + stays_s
        if stop_s == end_s or screen.may_jump:
            return stop_s
        at_s = stop_s


@compiled
def end_stretch(screen: Record, outcome: Record, journal: Journal) -> None:
    played_s = screen.position_s - screen.stretch_start_s
    outcome.played_s += played_s
    if played_s > 0:  # a seek alone reaches nowhere
        outcome.furthest_s = max(outcome.furthest_s, screen.position_s)
    outcome.played_kbit += played_s * screen.kbps
    outcome.picture_kbit += played_s * screen.picture_kbps
    outcome.log_picture_s += played_s * screen.log_picture
    outcome.vmaf_s += played_s * screen.vmaf
    log_stretch(journal, screen, played_s)
    screen.stretch_start_s = screen.position_s


@compiled
def show_next_segment(screen: Record, stream: Record, outcome: Record, behaviour: Record, videos: Floats) -> None:
    title = stream.title
    screen.segment += 1
    screen.segment_end_s = segment_end_s(title, screen.segment)
    rung = buffered_rung(stream, screen.segment)
    picture_kbps, log_picture = videos[title.picture_row, rung], videos[title.log_picture_row, rung]
    if screen.rung < 0:
        screen.picture_kbps, screen.log_picture = picture_kbps, log_picture
    # No branch on whether the rung changed: the processor cannot predict it.
    change = abs(log_picture - screen.log_picture)
    outcome.switches += (rung != screen.rung) & (screen.rung >= 0)
    outcome.switch_picture_kbps += abs(picture_kbps - screen.picture_kbps)
    outcome.switch_log_picture += change
    if behaviour.quits and rung != screen.rung:
        viewing.reach(screen.viewer, behaviour, screen.position_s)
        viewing.see_picture(screen.viewer, behaviour, log_picture, change)
        if behaviour.recent_blur_starts_as_seen and screen.rung < 0:
            screen.viewer.recent_blur = screen.viewer.blur
    screen.rung, screen.kbps = rung, videos[title.ladder_row, rung]
    screen.picture_kbps, screen.log_picture = picture_kbps, log_picture
    screen.vmaf = videos[title.vmaf_row + screen.segment, rung]


@compiled
def wait(screen: Record, outcome: Record, behaviour: Record, journal: Journal, span_s: float) -> float:
    """Sit through start-up, a stall or a seek, for one tick or `span_s` at most. Returns how long that was."""
    viewer = screen.viewer
    if behaviour.quits:
        ticks = int((screen.waited_s + INSTANT_S) / viewing.WAIT_TICK_S)
        if ticks < viewing.BINS:
            span_s = min(span_s, (ticks + 1) * viewing.WAIT_TICK_S - screen.waited_s)
        span_s = viewing.endure_waiting(viewer, behaviour, screen.rung >= 0, screen.waited_s, span_s)
    if screen.rung < 0:  # a live player may jump before its first frame, and is then still starting
        screen.state = STARTING
        outcome.startup_s += span_s
    elif screen.state == SEEKING:
        outcome.seek_wait_s += span_s
    else:
        outcome.stall_s += span_s
        outcome.stall_count += screen.waited_s <= INSTANT_S < screen.waited_s + span_s
    screen.waited_s += span_s
    log_stretch(journal, screen, span_s)
    if viewer.patience_left <= 0:
        screen.state = ENDED
    return span_s


@compiled
def start_playing(screen: Record) -> None:
    screen.state = PLAYING
    screen.stretch_end_s = screen.position_s  # so that `watch` begins a stretch at once


@compiled
def place_playhead(screen: Record, title: Record, position_s: float) -> None:
    screen.position_s = screen.stretch_start_s = screen.stretch_end_s = position_s
    screen.jumps += 1
    screen.segment = segment_at(title, position_s) - 1
    screen.segment_end_s = screen.viewer.tick_end_s = 0.0


@compiled
def plan_next_seek(screen: Record, seeks_per_minute: float) -> None:
    """Seeks are a Poisson process in seconds played."""
    if seeks_per_minute > 0:
        screen.rng_state = screen.rng_state * 48271 % 2147483647  # the minimal standard generator
        screen.next_seek_s -= math.log(screen.rng_state / 2147483647) * 60 / seeks_per_minute
    else:
        screen.next_seek_s = math.inf
