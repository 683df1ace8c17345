"""What the compiled player is told. A profile is only a named set of these values."""

import numpy as np

from simulator.arrays import Records, record_type

EWMA, HARMONIC, MEDIAN = range(3)
NO_CATCH_UP, LATENCY_CATCH_UP, BUFFER_CATCH_UP = range(3)

SETTINGS = record_type(
    # The rule: an address for `jit.call`, and a bit for each event that it wants.
    rule=np.int64,
    events=np.int64,
    first_rung=np.int64,
    first_kbps=np.float64,
    # Buffer and pacing
    buffer_s=np.float64,
    top_buffer_s=np.float64,
    long_top_buffer_s=np.float64,
    buffer_bytes=np.float64,
    most_buffer_s=np.float64,
    refill_buffer_s=np.float64,
    room_for_segment=np.bool_,
    poll_s=np.float64,
    start_buffer_s=np.float64,
    resume_buffer_s=np.float64,
    reserve_s=np.float64,
    plays_partial=np.bool_,
    empty_s=np.float64,
    turnaround_s=np.float64,
    # Requests
    manifest_bytes=np.float64,
    init_bytes=np.float64,
    init_once=np.bool_,
    audio_kbps=np.float64,
    payload_share=np.float64,
    rtt_moves_trace=np.bool_,
    slow_start=np.bool_,
    progress_s=np.float64,
    progress_bytes=np.float64,
    # Failed requests
    recovery=np.int64,
    retries=np.int64,
    retry_delay_s=np.float64,
    first_byte_timeout_s=np.float64,
    timeout_s=np.float64,
    # Throughput estimate
    estimator=np.int64,
    fast_half_life_s=np.float64,
    slow_half_life_s=np.float64,
    window=np.int64,
    sample_includes_rtt=np.bool_,
    header_bytes=np.float64,
    whole_kbps=np.bool_,
    # Live
    is_live=np.bool_,
    chunk_s=np.float64,  # infinite for whole segments
    target_latency_s=np.float64,
    catch_up=np.int64,
    max_rate_change=np.float64,
    max_drift_s=np.float64,
    # Seeks
    seeks_per_minute=np.float64,
    seek_s=np.float64,
)


def switches(settings: Records) -> list[str]:
    """The fields that choose a branch of the player. A number counts only while it turns something off."""
    return ["events", "estimator", "catch_up"] + [
        name for name in SETTINGS.names or () if SETTINGS[name].kind == "b" or settings[name][0] in (0, np.inf)
    ]
