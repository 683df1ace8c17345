"""The boundary between a player and whatever decides for it: an Observation goes out, and an Action comes back."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from simulator import jit, live
from simulator.arrays import Floats, Record, Records, new_record, record_type
from simulator.download import received_bytes
from simulator.jit import compiled
from simulator.parameters import Parameter, new_own
from simulator.screen import buffer_s
from simulator.session import SESSION
from simulator.settings import SETTINGS

CHOOSE_RUNG, DOWNLOADED, RAN_DRY, SEEKED, ABANDON = EVENTS = tuple(1 << bit for bit in range(5))
ABANDON_UPWARDS, ASK_AT_ONCE = 1 << len(EVENTS), 2 << len(EVENTS)  # beside ABANDON


class Download(NamedTuple):
    """The request in flight, or the one that has just ended."""

    bytes: float
    received_bytes: float
    elapsed_s: float  # since it was sent
    wait_s: float  # for its first byte
    replaces: bool  # a segment that was already buffered


class Player(NamedTuple):
    time_s: float
    segment: int
    rung: int  # last requested; at first, the profile's opening rung
    buffer_s: float
    max_buffer_s: float
    buffer_empty: bool
    position_s: float
    stall_s: float
    samples: int  # segments measured so far
    throughput_kbps: float  # the profile's estimate; before any sample, the opening rung's bitrate
    sample_kbps: float
    rtt_s: float
    live: bool
    latency_s: float
    target_latency_s: float
    playback_rate: float
    download: Download
    fast_half_life_s: float  # the profile's, for a rule that keeps its own averages
    slow_half_life_s: float
    chunked: bool = False  # live segments come in chunks, at the encoder's pace


class Video(NamedTuple):
    """The title, with only the rungs that this session's device can play."""

    ladder_kbps: Floats
    utility: Floats  # ln(bitrate / lowest bitrate)
    segment_s: float
    duration_s: float
    segments: int
    segment_bytes: Floats  # [segment, rung]
    vmaf: Floats
    picture_kbps: Floats  # how each rung looks: the bitrate at which typical H.264 video looks the same
    audio_kbps: float  # fetched with every rung, and no part of `ladder_kbps` or `segment_bytes`


class Observation(NamedTuple):
    player: Player
    video: Video


class Action(NamedTuple):
    rung: int
    delay_s: float = 0.0  # puts off the request or, after a progress report, the next report
    refetch_s: float = 0.0  # fetches again from that far ahead of the playhead, if a lower rung is buffered there
    discard_s: float = 0.0  # drops the buffer from the first lower rung that is at least that far ahead
    reported_kbps: float = 0.0  # the rule's own estimate of throughput, for the journal


# A rule returns the rung, and leaves the rest of its Action at the start of its own record.
OPTIONAL_ACTION = {name: Parameter(default) for name, default in Action._field_defaults.items()}
OPTIONAL_ACTION_TYPE = record_type(**dict.fromkeys(OPTIONAL_ACTION, np.float64))
Hook: TypeAlias = Callable[..., Any]  # of the Player, the Video and the rule's own record


@dataclass(eq=False)
class Rule:
    """`choose`, and optional hooks. Each takes the player, the video and the rule's own record.

    That record holds its parameters and state, and the rest of an Action, whose times are cleared before
    each call. `shared` is a record of arrays that all sessions read in place, at `own.shared_address`.
    """

    choose: Hook
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)
    about: str = ""
    downloaded: Hook | None = None  # before the segment joins the buffer
    ran_dry: Hook | None = None
    seeked: Hook | None = None
    abandon: Hook | None = None  # returns the rung to start again at, or `player.rung` to carry on
    abandons_by_default: bool = False
    abandons_upwards: bool = False  # `abandon` is asked on the lowest rung too, and may return a higher one
    is_asked_at_once: bool = False  # `abandon` is asked as a request is sent, only for its `delay_s`
    shared: Record | None = None
    weights_key: str | None = None  # under `player.abr`, names the file that a built-in rule's `shared` comes from
    # For the checks and the planning of a run
    ignores: tuple[str, ...] = ()  # of what a player offers: its "estimate", an "empty" buffer, its "opening" rung
    reads_half_lives: bool = False  # though it ignores the estimate
    rungs: int | None = None  # that a ladder must have
    cost: float = 1.0  # the time that it takes for a segment, against a simple rule
    is_searched: bool = False  # it is never asked, as a search of the whole trace acts in its place

    @property
    def hooks(self) -> tuple[Hook | None, ...]:
        """The rule's hooks, in the order of EVENTS."""
        return self.choose, self.downloaded, self.ran_dry, self.seeked, self.abandon

    def events(self, abandonment: bool) -> int:
        wanted = sum(event for event, hook in zip(EVENTS, self.hooks, strict=True) if hook)
        manner = ABANDON_UPWARDS * self.abandons_upwards | ASK_AT_ONCE * self.is_asked_at_once
        return wanted | manner if abandonment else wanted & ~ABANDON

    def new_own(self, values: Mapping[str, float]) -> Record:
        address = {} if self.shared is None else {"shared_address": self.shared.base.ctypes.data}
        return new_own({**OPTIONAL_ACTION, **self.parameters}, {**self.state, **address}, values)


@compiled
def observe(session: Record, settings: Record, videos: Floats) -> Observation:
    return Observation(_player(session, settings), _video(session.stream.title, settings, videos))


@compiled
def ask(event: int, session: Record, memory: Records, settings: Record, videos: Floats) -> Action:
    """The rule's answer to CHOOSE_RUNG or ABANDON."""
    rung = jit.call(settings.rule, (event, session, settings, videos, memory))
    own = jit.as_record(memory, OPTIONAL_ACTION_TYPE)
    return Action(rung, own.delay_s, own.refetch_s, own.discard_s, own.reported_kbps)


@compiled
def notify(event: int, session: Record, memory: Records, settings: Record, videos: Floats) -> None:
    """Tell the rule of an event, if it has a hook for it."""
    if settings.events & event:
        jit.call(settings.rule, (event, session, settings, videos, memory))


@compiled
def _player(session: Record, settings: Record) -> Player:
    screen, stream, estimate, download = session.screen, session.stream, session.estimate, session.download
    return Player(
        session.now_s - session.plan.start_s,
        stream.segment,
        stream.rung,
        buffer_s(screen, stream),
        settings.buffer_s,
        screen.empty,
        screen.position_s,
        session.outcome.stall_s,
        estimate.samples,
        estimate.kbps,
        estimate.sample_kbps,
        estimate.rtt_s,
        settings.is_live,
        live.latency_s(screen, stream, session.now_s) if settings.is_live else 0.0,
        settings.target_latency_s,
        screen.rate,
        Download(
            download.bits / 8,
            received_bytes(download),
            max(download.heard_s - download.request_s, 0.0),
            download.first_byte_s - download.request_s,
            download.replaces,
        ),
        settings.fast_half_life_s,
        settings.slow_half_life_s,
        settings.is_live and settings.chunk_s < np.inf,
    )


@compiled
def _video(title: Record, settings: Record, videos: Floats) -> Video:
    return Video(
        videos[title.ladder_row, : title.rungs],
        videos[title.utility_row, : title.rungs],
        title.segment_s,
        title.duration_s,
        title.segments,
        videos[title.bytes_row : title.bytes_row + title.segments, : title.rungs],
        videos[title.vmaf_row : title.vmaf_row + title.segments, : title.rungs],
        videos[title.picture_row, : title.rungs],
        settings.audio_kbps,
    )


@compiled
def no_hook(player: Player, video: Video, own: Record) -> int:
    return player.rung


def adapter(hooks: tuple[Hook | None, ...], own_type: np.dtype[Any]) -> Callable[..., int]:
    """One function with the signature that the player calls. Inlined, it reads only what the rule does."""
    choose, downloaded, ran_dry, seeked, abandon = (hook or no_hook for hook in hooks)

    def handle(event: int, session: Record, settings: Record, videos: Floats, memory: Records) -> int:
        player, video = observe(session, settings, videos)
        own = jit.as_record(memory, own_type)
        own.delay_s = own.refetch_s = own.discard_s = 0.0
        rung = 0
        if event == CHOOSE_RUNG:
            rung = choose(player, video, own)
        elif event == DOWNLOADED:
            downloaded(player, video, own)
        elif event == ABANDON:
            rung = abandon(player, video, own)
        elif event == RAN_DRY:
            ran_dry(player, video, own)
        else:
            seeked(player, video, own)
        return rung

    return handle


def example_arguments() -> tuple[Any, ...]:
    session, videos = new_record(SESSION), np.zeros((3, 3))
    title = session.stream.title
    title.segments = title.rungs = 2  # a part of the table, so its arrays are typed as strided
    videos.flags.writeable = False
    return CHOOSE_RUNG, session, new_record(SETTINGS), videos, np.zeros(1, np.uint8)


@functools.cache
def link_built_in(name: str, rule: Rule) -> int:
    handle = adapter(rule.hooks, rule.new_own({}).dtype)
    return jit.link(handle, example_arguments(), name=f"rule_{name}", **jit.LEAN | jit.INLINE)
