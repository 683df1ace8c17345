"""The keys of the `player` and `live` blocks. A default of null is settled by the profile."""

from typing import Any, Literal, TypeAlias

from pydantic import field_validator

from simulator.estimators import MAX_WINDOW
from simulator.units import DAY_S
from twin.section import Choice, Section, setting

Profile: TypeAlias = Literal["dashjs", "hlsjs", "shaka", "exoplayer", "sabre", "pensieve"]


class RuleChoice(Choice):
    """A rule. Without a name, it is the profile's."""

    name: str = ""


class PlayerKeys(Section):
    profile: Profile | None = setting(None, "The player that this device imitates, in place of `player.profile`")
    abr: RuleChoice | None = setting(
        None, "The ABR rule: a name, a block such as `{name: fixed, rung: 0}`, or your own as `my_rule.py:choose`"
    )
    abandonment: bool | None = setting(
        None,
        "Whether the rule may give up a slow download and restart it at a lower rung. The default depends on the rule",
    )
    buffer_s: float | None = setting(
        None,
        "The buffer target: the seconds of video that the player tries to hold, below the top rung",
        gt=0,
        le=DAY_S,
    )
    top_buffer_s: float | None = setting(
        None,
        "The buffer target at the top rung, in seconds. It is at least `buffer_s`. Setting `buffer_s` below the "
        "profile's value lowers this default to match",
        gt=0,
        le=DAY_S,
    )
    long_top_buffer_s: float | None = setting(
        None,
        "The buffer target at the top rung for videos of 600 s or more, in seconds. Setting `top_buffer_s` below the "
        "profile's value lowers this default to match",
        gt=0,
        le=DAY_S,
    )
    buffer_bytes: float | None = setting(
        None,
        "Raises the buffer target to as many seconds of the current rung as fit in this many bytes. 0 turns that off",
        ge=0,
        le=1e12,
    )
    most_buffer_s: float | None = setting(
        None, "The most seconds to which `buffer_bytes` may raise the buffer target", gt=0, le=DAY_S
    )
    refill_buffer_s: float | None = setting(
        None,
        "Seconds to which a full buffer drains before downloads resume. At 0, they resume as soon as there is room",
        ge=0,
        le=DAY_S,
    )
    room_for_segment: bool | None = setting(
        None, "Whether the player waits until the next segment also fits under the buffer target"
    )
    poll_s: float | None = setting(
        None,
        "Seconds between the player's checks for room in the buffer. A wait is rounded up to a multiple of this",
        ge=0,
        le=60,
    )
    start_buffer_s: float | None = setting(
        None, "Seconds of buffer needed to start playing, also after a seek. At 0, any amount will do", ge=0
    )
    resume_buffer_s: float | None = setting(
        None, "Seconds of buffer needed to resume after a stall. null means the same as `start_buffer_s`", ge=0
    )
    reserve_s: float | None = setting(
        None,
        "Seconds still in the buffer when the player stalls. It is capped at half of `start_buffer_s` and half of "
        "`resume_buffer_s`",
        ge=0,
    )
    plays_partial: bool | None = setting(None, "Whether a segment can start to play before all of it has arrived")
    empty_s: float | None = setting(
        None, "Seconds of buffer at or below which the rule is told that the buffer is empty", ge=0
    )
    turnaround_s: float | None = setting(
        None, "Seconds from the end of one request to the start of the next", ge=0, le=60
    )
    first_rung: int | None = setting(
        None, "The rung on which a session opens, counted from 0, the lowest", ge=0, le=1000
    )
    first_kbps: float | None = setting(
        None, "Opens on the highest rung within this many kbit/s. Use it in place of `first_rung`", ge=0
    )
    manifest_bytes: float | None = setting(
        None, "Bytes of the manifest, which is fetched first. At 0, none is fetched", ge=0, le=1e9
    )
    init_bytes: float | None = setting(
        None,
        "Bytes of the initialisation segment, which is fetched at every change of rung. At 0, none is fetched",
        ge=0,
        le=1e9,
    )
    init_once: bool | None = setting(
        None,
        "Whether each rung's initialisation segment is fetched only once. The rule then chooses again after that fetch",
    )
    rtt_ms: float | None = setting(None, "The RTT in milliseconds, for traces that give none", ge=0, le=60_000)
    rtt_moves_trace: bool | None = setting(None, "Whether time in the trace advances while a request waits out its RTT")
    payload_share: float | None = setting(None, "The share of the trace's capacity that carries video", ge=0.01, le=1)
    progress_s: float | None = setting(
        None,
        "The fewest seconds between the reports of a download's progress, at which the rule may abandon it",
        ge=0.001,
    )
    progress_bytes: float | None = setting(None, "The fewest bytes between the reports of a download's progress", ge=0)
    recovery: Literal["dashjs", "hlsjs", "shaka", "exoplayer"] | None = setting(
        None,
        "The player whose handling of failed requests is used: its back-off, and what it does when retries run out",
    )
    retries: int | None = setting(None, "How many times a failed request is retried", ge=0, le=1000)
    retry_delay_s: float | None = setting(
        None, "Seconds before a failed request is retried. Any back-off starts from this delay", ge=0, le=3600
    )
    first_byte_timeout_s: float | None = setting(
        None, "Seconds to wait for the CDN's first byte before a request fails. At 0, only `timeout_s` applies", ge=0
    )
    timeout_s: float | None = setting(
        None, "Seconds that a whole request may take when the CDN slows it. At 0, there is no limit", ge=0
    )
    estimator: Literal["ewma", "harmonic", "median"] | None = setting(
        None, "How throughput samples are averaged into the estimate that the rule sees"
    )
    fast_half_life_s: float | None = setting(
        None, "The half-life of the faster of `ewma`'s two averages, in seconds of downloading", ge=0.01, le=DAY_S
    )
    slow_half_life_s: float | None = setting(
        None,
        "The half-life of the slower of `ewma`'s two averages, in seconds of downloading. The lower average is the "
        "estimate",
        ge=0.01,
        le=DAY_S,
    )
    window: int | None = setting(
        None, "The number of throughput samples that the `harmonic` estimator averages", ge=1, le=MAX_WINDOW
    )
    sample_includes_rtt: bool | None = setting(
        None, "Whether a throughput sample counts the wait for the first byte as download time"
    )
    header_bytes: float | None = setting(
        None, "Bytes of HTTP headers added to a download's size when its throughput is measured", ge=0, le=1e6
    )
    whole_kbps: bool | None = setting(None, "Whether throughput samples and estimates are rounded to whole kbit/s")

    @field_validator("profile", mode="before")
    @classmethod
    def _is_modelled(cls, name: Any) -> Any:
        if str(name).lower() in ("avplayer", "safari", "ios"):
            raise ValueError("Apple's player is closed, and is not modelled. Leave its share of viewers out")
        return name


class Player(PlayerKeys):
    profile: Profile = setting("dashjs", "The player to imitate. It supplies every `player` key that you leave out")


class Live(Section):
    chunk_s: float | None = setting(
        None, "Seconds of video in each chunk of a low-latency stream. At 0, whole segments are released", ge=0
    )
    target_latency_s: float | None = setting(
        None,
        "Seconds that the player aims to stay behind the live edge. By default 3 with chunks, and otherwise three "
        "segments",
        gt=0,
        le=3600,
    )
    catch_up: Literal["default", "lolp", "none"] | None = setting(
        None, "Which of dash.js's methods varies the playback rate to hold the target latency"
    )
    max_rate_change: float = setting(
        0.5,
        "How far the playback rate may move from 1 to catch up: 0.5 allows 0.5 to 1.5 times normal speed",
        ge=0,
        lt=1,
    )
    max_drift_s: float | None = setting(
        None, "Seconds beyond the target latency at which the player jumps ahead to the live point", gt=0
    )
    join_s: float | None = setting(
        None, "Seconds into the stream at which playback starts. By default, a random point in the first segment", ge=0
    )
