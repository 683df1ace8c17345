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
    profile: Profile | None = setting(None, "As under `player`")
    abr: RuleChoice | None = setting(None, "A rule, `{name: fixed, rung: 0}`, or `my_rule.py:choose`")
    abandonment: bool | None = setting(None, "May a slow download be dropped? By default, as the rule does")
    buffer_s: float | None = setting(None, "The buffer target", gt=0, le=DAY_S)
    top_buffer_s: float | None = setting(
        None, "The target at the top rung; at least `buffer_s`, and follows it below the profile's", gt=0, le=DAY_S
    )
    long_top_buffer_s: float | None = setting(
        None, "The same for videos of 600 s or more; it follows `top_buffer_s` likewise", gt=0, le=DAY_S
    )
    buffer_bytes: float | None = setting(None, "Raises the target to what this holds of the rung", ge=0, le=1e12)
    most_buffer_s: float | None = setting(None, "With `buffer_bytes`, the target is never above this", gt=0, le=DAY_S)
    refill_buffer_s: float | None = setting(None, "A full buffer drains to this first; 0 is at once", ge=0, le=DAY_S)
    room_for_segment: bool | None = setting(None, "Must the next segment fit under the target too?")
    poll_s: float | None = setting(None, "A wait for room is rounded up to a multiple of this", ge=0, le=60)
    start_buffer_s: float | None = setting(None, "Needed to start or after a seek; 0 is anything", ge=0)
    resume_buffer_s: float | None = setting(None, "Needed after a stall; null follows `start_buffer_s`", ge=0)
    reserve_s: float | None = setting(None, "It stalls with this left, or half of either if that is less", ge=0)
    plays_partial: bool | None = setting(None, "Does a segment play while it arrives?")
    empty_s: float | None = setting(None, "Rules are told that the buffer is empty at this level", ge=0)
    turnaround_s: float | None = setting(None, "From the end of one request to the next", ge=0, le=60)
    first_rung: int | None = setting(None, "The opening rung", ge=0, le=1000)
    first_kbps: float | None = setting(None, "Instead, the highest rung within this bitrate", ge=0)
    manifest_bytes: float | None = setting(None, "Fetched first; 0 is none", ge=0, le=1e9)
    init_bytes: float | None = setting(None, "Fetched at every change of rung; 0 is none", ge=0, le=1e9)
    init_once: bool | None = setting(None, "Instead once for each rung, after which the rule is asked again")
    rtt_ms: float | None = setting(None, "For traces that have none", ge=0, le=60_000)
    rtt_moves_trace: bool | None = setting(None, "Does the trace run on while a request waits?")
    payload_share: float | None = setting(None, "Share of the trace's rate that carries video", ge=0.01, le=1)
    progress_s: float | None = setting(None, "Least time between progress reports to a rule", ge=0.001)
    progress_bytes: float | None = setting(None, "Least data between them", ge=0)
    recovery: Literal["dashjs", "hlsjs", "shaka", "exoplayer"] | None = setting(
        None, "Whose back-off follows a failed request, and whose last resort"
    )
    retries: int | None = setting(None, "Of one request", ge=0, le=1000)
    retry_delay_s: float | None = setting(None, "Before a retry; the back-off starts from it", ge=0, le=3600)
    first_byte_timeout_s: float | None = setting(None, "For a CDN's first byte; 0 leaves that to `timeout_s`", ge=0)
    timeout_s: float | None = setting(None, "For a whole request that a CDN slows; 0 is none", ge=0)
    estimator: Literal["ewma", "harmonic", "median"] | None = setting(None, "How throughput samples are averaged")
    fast_half_life_s: float | None = setting(None, "For `ewma`, in download time", ge=0.01, le=DAY_S)
    slow_half_life_s: float | None = setting(None, "The lower of the two averages counts", ge=0.01, le=DAY_S)
    window: int | None = setting(None, "For `harmonic`, in samples", ge=1, le=MAX_WINDOW)
    sample_includes_rtt: bool | None = setting(None, "Does a sample count the wait for the first byte?")
    header_bytes: float | None = setting(None, "Added to each sample's size", ge=0, le=1e6)
    whole_kbps: bool | None = setting(None, "Round samples and estimates")

    @field_validator("profile", mode="before")
    @classmethod
    def _is_modelled(cls, name: Any) -> Any:
        if str(name).lower() in ("avplayer", "safari", "ios"):
            raise ValueError("Apple's player is closed, and is not modelled. Leave its share of viewers out")
        return name


class Player(PlayerKeys):
    profile: Profile = setting("dashjs", "Sets every other key that is left out")


class Live(Section):
    chunk_s: float | None = setting(None, "Content is released in chunks of this length; 0 is whole segments", ge=0)
    target_latency_s: float | None = setting(
        None, "How far behind the live edge the player aims to be: 3 s, or three whole segments", gt=0, le=3600
    )
    catch_up: Literal["default", "lolp", "none"] | None = setting(None, "dash.js's modes of varying the playback rate")
    max_rate_change: float = setting(0.5, "The playback rate stays within this of 1", ge=0, lt=1)
    max_drift_s: float | None = setting(None, "Beyond the target by this much, it jumps to the live point", gt=0)
    join_s: float | None = setting(None, "Where playback starts; by default anywhere in the first segment", ge=0)
