"""The grey model GM(1,1): an exponential fitted through a series' running total."""

from dataclasses import dataclass

import numpy as np

from simulator.arrays import Floats
from twin.demand.views.history import lives
from twin.demand.views.panel import Panel
from twin.demand.views.simple import Direct

FEWEST_STEPS = 4
STEEPEST = 0.3  # of |a|; beyond it GM(1,1) is held unfit for more than a step or two


@dataclass
class Grey(Direct):
    window_steps: int = 28

    def points(self, panel: Panel, steps: int) -> Floats:
        return np.array([_continued(life, steps) for life in lives(panel.views, self.window_steps)])


def _continued(series: Floats, steps: int) -> Floats:
    """Least squares for x[k] + a z[k] = b, where z is the midpoint of the running total's step."""
    last = np.full(steps, series[-1])
    if len(series) < FEWEST_STEPS or not series[1:].any():
        return last
    midpoints = (np.cumsum(series) - series / 2)[1:]
    centred = midpoints - midpoints.mean()
    a = -(centred @ series[1:]) / (centred @ centred)
    b = series[1:].mean() + a * midpoints.mean()
    if abs(a) > STEEPEST or b <= a * series[0]:
        return last
    exponents = np.minimum(-a * np.arange(len(series), len(series) + steps), 50)
    curve = (b - a * series[0]) * (np.expm1(a) / a if a else 1.0) * np.exp(exponents)
    return np.asarray(np.minimum(curve, series.max()))
