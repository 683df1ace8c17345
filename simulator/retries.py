"""What each player does about a request that failed, as its source has it."""

import math

import numpy as np

from simulator.arrays import Record, record_type
from simulator.jit import compiled

RECOVERIES = ("dashjs", "hlsjs", "shaka", "exoplayer")
DASHJS, HLSJS, SHAKA, EXOPLAYER = range(len(RECOVERIES))
GIVES_UP = math.inf
DASHJS_LIVE_RETRIES, DASHJS_LIVE_DELAY = 5, 0.1  # times its usual ones, at low latency
HLSJS_TIMEOUT_RETRIES, HLSJS_MOST_DELAY_S = 4, 8.0
EXOPLAYER_MOST_DELAY_S = 5.0

# For the segment that is being fetched
RETRY = record_type(errors=np.int32, other_rungs=np.int16, moves_on=np.bool_)


@compiled
def plan_retry(
    retry: Record, settings: Record, rungs: int, timed_out: bool, is_playing: bool, has_fallback: bool
) -> tuple[float, bool]:
    """Count an error. Returns the wait before the next attempt, or GIVES_UP; and whether that is at another rung."""
    retry.errors += 1
    delay_s, recovery = _backoff_s(retry.errors, settings, timed_out, is_playing), settings.recovery
    if delay_s < GIVES_UP:
        retry.moves_on = has_fallback and recovery in (SHAKA, EXOPLAYER)
        return delay_s, False
    if retry.other_rungs < rungs - 1 and (recovery == HLSJS or (recovery == SHAKA and not timed_out)):
        retry.other_rungs += 1
        if recovery == HLSJS:  # it tries each of them once
            return 0.0, True
        retry.errors = 0
        return settings.retry_delay_s, True
    retry.errors, retry.other_rungs, retry.moves_on = 0, 0, has_fallback
    if has_fallback:
        return 0.0, False
    starts_over = settings.is_live and recovery in (HLSJS, SHAKA)
    return (max(settings.retry_delay_s, 1.0) if starts_over else GIVES_UP), False


@compiled
def _backoff_s(errors: int, settings: Record, timed_out: bool, is_playing: bool) -> float:
    """The wait before the same request is sent again, or GIVES_UP if its retries are used up."""
    retries: int = settings.retries
    delay_s: float = settings.retry_delay_s
    if settings.recovery == EXOPLAYER:  # an error reaches its application only once the buffer has run out
        return min((errors - 1) * delay_s, EXOPLAYER_MOST_DELAY_S) if errors <= retries or is_playing else GIVES_UP
    if settings.recovery == SHAKA:
        delay_s *= 2.0 ** (errors - 1)
    elif settings.recovery == HLSJS and timed_out:
        retries, delay_s = HLSJS_TIMEOUT_RETRIES, 0.0
    elif settings.recovery == HLSJS:
        delay_s = min(delay_s * 2.0 ** (errors - 1), HLSJS_MOST_DELAY_S)
    elif settings.is_live and settings.chunk_s < math.inf:
        retries, delay_s = retries * DASHJS_LIVE_RETRIES, delay_s * DASHJS_LIVE_DELAY
    return delay_s if errors <= retries else GIVES_UP
