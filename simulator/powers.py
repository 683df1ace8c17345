"""Powers of two, inline. A call into the C library makes the hot loop set all its registers aside."""

import math

import numpy as np

from simulator.jit import compiled

LOG2_E = 1 / math.log(2)
STEPS, REACH = 256, 64
TABLE = np.exp2(np.arange(-STEPS * REACH, STEPS * REACH + 1) / STEPS)
STEP = math.log(2) / STEPS


@compiled
def exp2(power: float) -> float:
    """To a relative 2e-13. A power beyond REACH either way counts as that."""
    steps = min(max(power * STEPS, -STEPS * REACH), STEPS * REACH)
    whole = np.rint(steps)
    rest = (steps - whole) * STEP
    near_one = (1 + rest) + rest * rest * (1 / 2 + rest * (1 / 6))
    result: float = TABLE[np.uint64(whole + STEPS * REACH)] * near_one
    return result
