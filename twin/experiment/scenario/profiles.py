"""Player profiles: named sets of ordinary settings."""

from typing import Any

_SABRE: dict[str, Any] = {
    "abr": "bola",
    "buffer_s": 25.0,
    "top_buffer_s": 25.0,
    "long_top_buffer_s": 25.0,
    "room_for_segment": True,
    "poll_s": 0.0,
    "start_buffer_s": 0.0,
    "empty_s": 0.0,
    "turnaround_s": 0.0,
    "first_rung": 0,
    "first_kbps": 0.0,
    "manifest_bytes": 0.0,
    "init_bytes": 0.0,
    "rtt_ms": 20.0,
    "rtt_moves_trace": True,
    "payload_share": 1.0,
    "progress_s": 0.05,
    "progress_bytes": 1500.0,
    "estimator": "ewma",
    "fast_half_life_s": 3.0,
    "slow_half_life_s": 8.0,
    "window": 5,
    "sample_includes_rtt": False,
    "header_bytes": 0.0,
    "whole_kbps": False,
}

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
        # dash.js weighs a sample by 1.5 times its duration, which shortens its half-lives of 3 and 8 s.
        "fast_half_life_s": 3 / 1.5,
        "slow_half_life_s": 8 / 1.5,
        "header_bytes": 300.0,
        "whole_kbps": True,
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
VIEWER_MODELS = {"dashjs": "twins", "sabre": "none", "pensieve": "none"}
