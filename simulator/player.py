"""The player: a resumable state machine that chooses, requests, receives and waits.

A driver calls `begin`, and then `resume` until the phase is DONE. It may pause the player at either boundary:
at CHOOSE, to `observe` it and `act` in the rule's place; at FETCH_MEDIA, to take its `next_request` and `respond`.
"""

import math

import numpy as np

from simulator import download as transfer
from simulator import live, network, partial
from simulator.abr.rule import (
    ABANDON,
    ABANDON_UPWARDS,
    ASK_AT_ONCE,
    CHOOSE_RUNG,
    DOWNLOADED,
    RAN_DRY,
    SEEKED,
    Action,
    ask,
    notify,
)
from simulator.arrays import Floats, Record, Records
from simulator.encoding import BYTES_PER_KBIT
from simulator.estimators import start_estimate
from simulator.jit import compiled, rarely, unsigned
from simulator.journal import ABANDONED, FAILED, OK, UNFINISHED, Journal, log_request
from simulator.request import ERROR, FROM_EDGE, SERVED, SILENCE, Request, Response
from simulator.retries import GIVES_UP, HLSJS, plan_retry
from simulator.screen import (
    ENDED,
    INSTANT_S,
    JUMPING,
    PLAYING,
    SEEKING,
    STALLED,
    buffer_s,
    end_stretch,
    needed_s,
    open_screen,
    place_playhead,
    plan_next_seek,
    start_playing,
    watch,
)
from simulator.session import CHOOSE, DONE, FETCH_HEADER, FETCH_MEDIA, PLAY_OUT, RECEIVE, World
from simulator.stream import add_to_buffer, buffered_rung, discard, media_bytes, open_stream, playable_s, video_bytes
from simulator.titles import segment_at, segment_end_s
from simulator.viewer import open_video

LONG_VIDEO_S = 600.0
SETUP_TURNAROUNDS = 5  # reading the manifest and opening the decoder take as long as this many more


@compiled
def begin(session: Record, memory: Records, plan: Record, world: World) -> None:
    """Set up a zeroed session, and the rule's memory for it."""
    settings, stream, link, viewer = world.settings[plan.player], session.stream, session.link, session.screen.viewer
    blank = world.blank_memory[plan.player]
    for index in range(len(memory)):
        memory[unsigned(index)] = blank[unsigned(index)]
    session.plan = plan
    session.outcome.session = plan.session
    session.now_s = session.wake_s = plan.start_s

    open_stream(stream, world.titles[plan.title], settings, world.videos, plan.max_kbps)
    title = stream.title
    stream.segment = segment_at(title, plan.join_s)
    stream.live_offset_s = plan.join_s + settings.target_latency_s - plan.start_s
    start_estimate(session.estimate, settings, world.videos[title.ladder_row, stream.rung], title.segment_s)

    link.first_row, link.last_row = world.trace_starts[plan.network], world.trace_starts[plan.network + 1] - 1
    link.share = settings.payload_share
    network.connect(link, world.trace_rows, plan.offset_s, plan.start_s)
    session.download.heard_s, session.download.rung_kbps = -math.inf, math.inf

    viewer.sensitivity = world.sensitivities[plan.viewer]
    viewer.patience_left, viewer.tolerance = plan.patience, plan.tolerance
    behaviour = world.behaviour
    viewer.sensitivity.impatience += behaviour.per_network_level * plan.network_level + behaviour.per_whim * plan.whim
    open_video(viewer, behaviour, title.duration_s)
    open_screen(session.screen, title, plan, settings)
    session.phase = FETCH_HEADER if stream.needs_manifest else CHOOSE


@compiled
def resume(session: Record, memory: Records, world: World, journal: Journal, until_s: float, pause_at: int) -> None:
    """Run until the clock reaches `until_s`, the session is DONE, or a phase in `pause_at` next falls due."""
    settings, rows, videos = world.settings[unsigned(session.plan.player)], world.trace_rows, world.videos
    screen, stream = session.screen, session.stream
    while True:
        # Phases that fall due at once follow each other here, without a look at the screen in between.
        due = due_phase(session)
        if due == RECEIVE:
            receive(session, memory, settings, videos, journal)
            due = due_phase(session) & ~pause_at
            if session.phase == RECEIVE:
                session.wake_s = transfer.plan_leg(session.download, session.link, rows)
        if due == CHOOSE:
            act(session, settings, ask(CHOOSE_RUNG, session, memory, settings, videos))
            due = due_phase(session) & ~pause_at
        if due & (FETCH_HEADER | FETCH_MEDIA):
            fetch(session, memory, settings, rows, videos)

        from_s = session.now_s
        stop_s = min(session.wake_s, min(until_s, from_s + live.STEER_S) if rarely(settings.is_live) else until_s)
        session.now_s = watch(screen, stream, session.outcome, world.behaviour, videos, journal, from_s, stop_s)
        if not screen.empty and screen.rung >= 0 and buffer_s(screen, stream) <= settings.empty_s:
            screen.empty = True
            notify(RAN_DRY, session, memory, settings, videos)
        if settings.is_live:
            follow_live_edge(session, settings, journal, from_s)
        if screen.state >= JUMPING:
            interrupt(session, memory, settings, rows, videos, journal)
        if session.phase & (pause_at | DONE) and session.now_s >= session.wake_s:
            return
        if until_s <= session.now_s < session.wake_s:
            return


@compiled
def due_phase(session: Record) -> int:
    """The phase if it is time for it, and otherwise 0."""
    phase: int = session.phase if session.now_s >= session.wake_s else 0
    return phase


@compiled
def run_to_choice(session: Record, memory: Records, world: World, journal: Journal) -> bool:
    """Run until a rung has to be chosen. Returns False if the session ends first."""
    if not due_phase(session) & (CHOOSE | DONE):
        resume(session, memory, world, journal, math.inf, CHOOSE)
    return bool(session.phase == CHOOSE)


@compiled
def act(session: Record, settings: Record, action: Action) -> None:
    """Take a choice, from the rule or from a driver that has paused at CHOOSE."""
    screen, stream = session.screen, session.stream
    if action.refetch_s > 0 and buffer_s(screen, stream) >= action.refetch_s:
        ahead = segment_at(stream.title, screen.position_s + action.refetch_s)
        if ahead < stream.segment and buffered_rung(stream, ahead) < action.rung:
            stream.segment = ahead
    if rarely(action.discard_s > 0):
        discard(stream, screen.position_s + action.discard_s, action.rung)
    switch_to(session, settings, action)
    session.wake_s += action.delay_s


@compiled
def next_request(session: Record, world: World) -> Request:
    """The request that a player paused at FETCH_MEDIA is about to send."""
    plan, stream = session.plan, session.stream
    size = media_bytes(stream, world.settings[unsigned(plan.player)], world.videos)
    audio = size - video_bytes(stream, world.videos)
    return Request(
        session.now_s,
        plan.session,
        plan.edge,
        plan.video,
        stream.segment,
        stream.rung,
        size,
        audio,
        session.outcome.errors,
        session.retry.moves_on,
        plan.viewers,
        plan.videos,
    )


@compiled
def respond(session: Record, request: Request, response: Response) -> None:
    """Take the server's answer to the next request."""
    served, is_served = session.download.served, response.status == SERVED
    served.cache_hit, served.is_error = is_served and response.source == FROM_EDGE, response.status == ERROR
    served.wait_s = math.inf if response.status == SILENCE else response.wait_s
    served.ready_s, served.bps, served.has_fallback = response.ready_s, response.bps, response.has_fallback
    served.is_hindered = (
        (response.wait_s > 0) | (response.ready_s > request.time_s) | (response.bps < math.inf) | (not is_served)
    )
    session.retry.moves_on = False
    if is_served:
        session.outcome.source_bytes[response.source] += request.bytes - request.audio_bytes
        session.outcome.source_bytes[response.audio_source] += request.audio_bytes


@compiled
def switch_to(session: Record, settings: Record, action: Action) -> None:
    session.stream.rung = action.rung
    session.download.estimate_kbps = action.reported_kbps or session.estimate.kbps
    needs_init = settings.init_bytes > 0 and not session.stream.init_rungs >> action.rung & 1
    session.phase = FETCH_HEADER if needs_init else FETCH_MEDIA


@compiled
def schedule(session: Record, settings: Record, phase: int) -> None:
    """Go on to `phase` once the buffer has room for another segment."""
    screen, stream, title = session.screen, session.stream, session.stream.title
    if stream.segment >= title.segments:
        phase, wait_s = PLAY_OUT, math.inf
    else:
        target_s = settings.buffer_s
        if stream.rung == title.rungs - 1:
            target_s = settings.long_top_buffer_s if title.duration_s >= LONG_VIDEO_S else settings.top_buffer_s
        if settings.buffer_bytes > 0:
            held_s = settings.buffer_bytes / (BYTES_PER_KBIT * session.download.rung_kbps)
            target_s = min(max(target_s, held_s), settings.most_buffer_s)
        if settings.room_for_segment and not settings.is_live:
            target_s -= title.segment_s
        wait_s = max(buffer_s(screen, stream) - settings.turnaround_s - target_s, 0.0)
        if settings.refill_buffer_s > 0 and wait_s > 0:
            wait_s += max(target_s - settings.refill_buffer_s, 0.0)
        if settings.poll_s > 0:
            wait_s = np.ceil(wait_s * (1 / settings.poll_s)) * settings.poll_s
    if screen.state != PLAYING and wait_s > 0 and buffer_s(screen, stream) > 0:
        start_playing(screen)  # no more is coming, whatever `start_buffer_s` asks
    session.phase, session.wake_s = phase, session.now_s + settings.turnaround_s + wait_s
    if settings.is_live:
        session.wake_s = max(session.wake_s, live.release_s(stream, live.first_chunk_end_s(stream, settings)))


@compiled
def fetch(session: Record, memory: Records, settings: Record, rows: Records, videos: Floats) -> None:
    """Send the request for the manifest, an initialisation segment or a media segment."""
    download, stream = session.download, session.stream
    download.is_media = session.phase == FETCH_MEDIA
    if download.is_media:
        size = media_bytes(stream, settings, videos)
    else:
        size = settings.manifest_bytes if stream.needs_manifest else settings.init_bytes
    transfer.send(download, session.link, settings, rows, session.now_s, 8 * size)
    download.rung_kbps = videos[stream.title.ladder_row, stream.rung] + settings.audio_kbps
    if download.is_media:
        download.buffer_s = buffer_s(session.screen, stream)
        download.audio_bits = 8 * (size - video_bytes(stream, videos))
        download.chunk.end_s = segment_end_s(stream.title, stream.segment)
        download.replaces = download.chunk.end_s <= stream.buffered_s
        if settings.is_live and settings.chunk_s < math.inf:
            live.split_into_chunks(download, stream, settings)
        elif settings.plays_partial:
            partial.plan_append(download, session.screen, stream, settings, session.now_s)
        elif settings.events & ABANDON and (stream.rung > 0 or settings.events & ABANDON_UPWARDS):
            skip_s = ask(ABANDON, session, memory, settings, videos).delay_s if settings.events & ASK_AT_ONCE else 0.0
            transfer.expect_progress(download, settings, session.now_s, skip_s)
    session.phase, session.wake_s = RECEIVE, transfer.plan_leg(download, session.link, rows)


@compiled
def receive(session: Record, memory: Records, settings: Record, videos: Floats, journal: Journal) -> None:
    """Act on the end of a leg: report progress, or take in a header, a chunk or a whole segment."""
    download, stream = session.download, session.stream
    if not transfer.end_leg(download, session.now_s):
        is_due = session.now_s >= download.report.time_s and download.left_bits <= download.report.left_bits
        if rarely(session.now_s >= download.fails_s):
            fail(session, settings, journal)
        elif is_due and settings.plays_partial:
            append(session.screen, stream, settings, partial.arrived_s(download, stream))
            partial.plan_append(download, session.screen, stream, settings, session.now_s)
        elif is_due:
            report_progress(session, memory, settings, videos, journal)
    elif download.is_media:
        download.chunk.left -= 1
        if download.chunk.left == 0:
            transfer.measure(download, session.estimate, settings, session.now_s)
            notify(DOWNLOADED, session, memory, settings, videos)
        append(session.screen, stream, settings, download.chunk.end_s)
        if download.chunk.left > 0:
            live.await_next_chunk(download, stream, settings, session.now_s)
        else:
            close_request(session, journal, OK)
            session.outcome.segments += 1
            session.retry.errors = session.retry.other_rungs = 0
            stream.segment += 1
            schedule(session, settings, CHOOSE)
    elif stream.needs_manifest:
        stream.needs_manifest = False
        schedule(session, settings, CHOOSE)
        session.wake_s += SETUP_TURNAROUNDS * settings.turnaround_s
    elif settings.init_once:
        stream.init_rungs |= 1 << stream.rung
        schedule(session, settings, FETCH_MEDIA if session.retry.other_rungs else CHOOSE)
    else:
        stream.init_rungs = 1 << stream.rung
        schedule(session, settings, FETCH_MEDIA)


@compiled
def append(screen: Record, stream: Record, settings: Record, end_s: float) -> None:
    """Buffer the segment being fetched up to `end_s`, and play if there is now enough."""
    add_to_buffer(stream, stream.segment, stream.rung, end_s)
    level_s = buffer_s(screen, stream)
    screen.empty = screen.empty and level_s <= settings.empty_s
    if screen.state != PLAYING and level_s > 0 and level_s >= needed_s(screen, settings) - INSTANT_S:
        start_playing(screen)


@compiled
def close_request(session: Record, journal: Journal, outcome: int) -> None:
    """Count a media request that has ended, however it did."""
    size = np.floor(transfer.received_bytes(session.download))
    session.outcome.bytes += size
    session.outcome.transfer_s += max(session.now_s - session.download.first_byte_s, 0.0)
    log_request(journal, session, size, buffer_s(session.screen, session.stream), outcome)


@compiled
def fail(session: Record, settings: Record, journal: Journal) -> None:
    """Try a failed request again, or give up. What is buffered then plays out."""
    screen, stream, served = session.screen, session.stream, session.download.served
    close_request(session, journal, FAILED)
    session.outcome.errors += 1
    delay_s, changes_rung = plan_retry(
        session.retry, settings, stream.title.rungs, not served.is_error, screen.state == PLAYING, served.has_fallback
    )
    if delay_s == GIVES_UP:
        session.outcome.failed, session.phase, session.wake_s = True, PLAY_OUT, math.inf
        screen.leave_s = min(screen.leave_s, playable_s(stream))
        screen.state = screen.state if screen.state == PLAYING else ENDED
        return
    if changes_rung:
        switch_to(session, settings, Action((stream.rung - 1) % stream.title.rungs, 0.0, 0.0, 0.0, 0.0))
    else:
        session.phase = CHOOSE if settings.recovery == HLSJS else FETCH_MEDIA
    session.wake_s = session.now_s + settings.turnaround_s + delay_s


@compiled
def report_progress(session: Record, memory: Records, settings: Record, videos: Floats, journal: Journal) -> None:
    """Let the rule give up the download for another rung."""
    action = ask(ABANDON, session, memory, settings, videos)
    rung = session.stream.rung
    if action.rung < rung or (action.rung > rung and settings.events & ABANDON_UPWARDS):
        close_request(session, journal, ABANDONED)
        session.outcome.abandoned += 1
        switch_to(session, settings, action)
        session.wake_s += settings.turnaround_s
    else:
        transfer.expect_progress(session.download, settings, session.now_s, action.delay_s)


@compiled
def follow_live_edge(session: Record, settings: Record, journal: Journal, from_s: float) -> None:
    """Steer towards the target latency, or jump to it from too far behind."""
    screen = session.screen
    latency_s = live.latency_s(screen, session.stream, session.now_s)
    session.outcome.latency_area += latency_s * (session.now_s - from_s)
    live.steer(screen, session.stream, settings, session.now_s)
    adrift = latency_s - settings.target_latency_s > settings.max_drift_s
    if adrift and (screen.state == PLAYING or screen.state == STALLED) and screen.viewer.patience_left > 0:
        end_stretch(screen, session.outcome, journal)
        screen.state = JUMPING


@compiled
def interrupt(
    session: Record, memory: Records, settings: Record, rows: Records, videos: Floats, journal: Journal
) -> None:
    """End the session, or make the playhead jump."""
    screen, stream, title = session.screen, session.stream, session.stream.title
    jump_s = settings.seek_s
    if settings.is_live:
        jump_s = live.latency_s(screen, stream, session.now_s) - settings.target_latency_s
    target_s = max(screen.position_s + jump_s, 0.0)
    ended = screen.state == ENDED or target_s >= title.duration_s or session.outcome.failed
    in_buffer = not ended and jump_s > 0 and target_s < stream.buffered_s
    if session.phase == RECEIVE and not in_buffer:
        transfer.cut_leg(session.download, session.link, rows, session.now_s)
        if session.download.is_media:
            close_request(session, journal, UNFINISHED)
    if ended:
        session.outcome.quit = screen.viewer.patience_left <= 0 or screen.leave_s < title.duration_s
        session.outcome.failed |= session.retry.errors > 0 and screen.waited_s > 0  # the viewer gave up first
        session.outcome.wall_s = session.now_s - session.plan.start_s
        session.phase, session.wake_s = DONE, session.now_s
        return
    place_playhead(screen, title, target_s)
    plan_next_seek(screen, settings.seeks_per_minute)
    # Time lost to the live edge is a stall; time lost to the viewer's own seek is not.
    screen.state = PLAYING if in_buffer else STALLED if settings.is_live else SEEKING
    if not in_buffer:
        stream.segment = segment_at(title, target_s)
        stream.buffered_s = stream.segment * title.segment_s
        schedule(session, settings, CHOOSE)
    elif session.phase & (CHOOSE | FETCH_MEDIA) and not session.retry.errors:
        schedule(session, settings, session.phase)
    elif settings.plays_partial and session.phase == RECEIVE and session.download.report.time_s < math.inf:
        transfer.cut_leg(session.download, session.link, rows, session.now_s)  # the buffer now runs out sooner
        partial.plan_append(session.download, screen, stream, settings, session.now_s)
        session.wake_s = transfer.plan_leg(session.download, session.link, rows)
    notify(SEEKED, session, memory, settings, videos)
