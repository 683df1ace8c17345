"""Player profiles: named sets of ordinary settings."""

from typing import Any

_SABRE: dict[str, Any] = {
    "abr": "bola",
    "buffer_s": 25.0,
    "top_buffer_s": 25.0,
    "long_top_buffer_s": 25.0,
    "buffer_bytes": 0.0,
    "most_buffer_s": 600.0,
    "refill_buffer_s": 0.0,
    "room_for_segment": True,
    "poll_s": 0.0,
    "start_buffer_s": 0.0,
    "resume_buffer_s": None,
    "reserve_s": 0.0,
    "plays_partial": False,
    "empty_s": 0.0,
    "turnaround_s": 0.0,
    "first_rung": 0,
    "first_kbps": 0.0,
    "manifest_bytes": 0.0,
    "init_bytes": 0.0,
    "init_once": False,
    "rtt_ms": 20.0,
    "rtt_moves_trace": True,
    "payload_share": 1.0,
    "progress_s": 0.05,
    "progress_bytes": 1500.0,
    "recovery": "dashjs",
    "retries": 3,
    "retry_delay_s": 1.0,
    "first_byte_timeout_s": 20.0,
    "timeout_s": 0.0,
    "estimator": "ewma",
    "fast_half_life_s": 3.0,
    "slow_half_life_s": 8.0,
    "window": 5,
    "sample_includes_rtt": False,
    "header_bytes": 0.0,
    "whole_kbps": False,
}

_SHIPPED = _SABRE | {"room_for_segment": False, "turnaround_s": 0.01, "manifest_bytes": 2800.0, "rtt_ms": 40.0}


def _buffers(target_s: float) -> dict[str, float]:
    return dict.fromkeys(("buffer_s", "top_buffer_s", "long_top_buffer_s"), target_s)


PROFILES = {
    "dashjs": _SABRE
    | {
        "abr": "dashjs",
        "buffer_s": 18.0,
        "top_buffer_s": 30.0,
        "long_top_buffer_s": 60.0,
        "poll_s": 0.5,
        "empty_s": 0.3,
        "turnaround_s": 0.02,
        "first_kbps": 1000.0,
        "manifest_bytes": 2800.0,
        "init_bytes": 840.0,
        "rtt_ms": 40.0,
        "first_byte_timeout_s": 0.0,
        "timeout_s": 20.0,
        # dash.js weighs a sample by 1.5 times its duration, which shortens its half-lives of 3 and 8 s.
        "fast_half_life_s": 3 / 1.5,
        "slow_half_life_s": 8 / 1.5,
        "header_bytes": 300.0,
        "whole_kbps": True,
    },
    "hlsjs": _SHIPPED
    | _buffers(30.0)
    | {
        "abr": "hlsjs",
        "buffer_bytes": 60e6,
        "poll_s": 0.1,
        "first_kbps": 500.0,
        "init_bytes": 1500.0,  # the rung's playlist. Its init segment comes beside the first media segment.
        "init_once": True,
        "progress_s": 0.1,
        "progress_bytes": 0.0,
        "recovery": "hlsjs",
        "retries": 6,
        "first_byte_timeout_s": 10.0,
        "timeout_s": 120.0,
        "slow_half_life_s": 9.0,
    },
    "shaka": _SHIPPED
    | _buffers(10.0)
    | {
        "abr": "shaka",
        "poll_s": 0.5,
        "reserve_s": 0.5,
        "first_kbps": 950.0,
        "progress_s": 0.1,
        "progress_bytes": 16_000.0,
        "recovery": "shaka",
        "retries": 1,
        "first_byte_timeout_s": 10.0,
        "timeout_s": 30.0,
        "fast_half_life_s": 2.0,
        "slow_half_life_s": 5.0,
        "sample_includes_rtt": True,
    },
    "exoplayer": _SHIPPED
    | _buffers(50.0)
    | {
        "abr": "exoplayer",
        "start_buffer_s": 1.0,
        "resume_buffer_s": 2.0,
        "plays_partial": True,
        "first_kbps": 700.0,
        "init_bytes": 840.0,
        "init_once": True,
        "recovery": "exoplayer",
        "first_byte_timeout_s": 8.0,
        "estimator": "median",
    },
    "sabre": _SABRE,
    "pensieve": _SABRE
    | {
        "abr": "robust-mpc",
        "buffer_s": 60.0,
        "top_buffer_s": 60.0,
        "long_top_buffer_s": 60.0,
        "room_for_segment": False,
        "poll_s": 0.5,
        "first_rung": 1,
        "rtt_ms": 80.0,
        "rtt_moves_trace": False,
        "payload_share": 0.95,
        "estimator": "harmonic",
        "sample_includes_rtt": True,
    },
}
VIEWER_MODELS = dict.fromkeys(PROFILES, "twins") | {"sabre": "none", "pensieve": "none"}

LOW_LATENCY: dict[str, Any] = {"chunk_s": 0.2, "catch_up": "default", "max_drift_s": 12.0}
WHOLE_SEGMENTS: dict[str, Any] = {"chunk_s": 0.0, "catch_up": "none", "max_drift_s": 3600.0}
LIVE = dict.fromkeys(PROFILES, LOW_LATENCY) | dict.fromkeys(("hlsjs", "shaka", "exoplayer"), WHOLE_SEGMENTS)
LOW_LATENCY_S, LATENCY_SEGMENTS = 3.0, 3  # the default target, with chunks and without
