"""Uploaders' relative competence: their newest video's share of all such videos' views, and its power law."""

from typing import NamedTuple

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.demand.views.panel import Panel
from twin.options import column_option

FEWEST_IN_TAIL = 20
CUTOFFS_TRIED = 60


class PowerLaw(NamedTuple):
    exponent: float  # the density falls as share ** -exponent
    standard_error: float
    cutoff: float  # from which it holds
    tail: int  # values from the cutoff up
    distance: float  # Kolmogorov and Smirnov's, between them and the law


def relative_competence(panel: Panel) -> Floats:
    """Each uploader's newest video's share of all such videos' views: [uploader, step]; NaN where it was not seen.

    Of videos that appear together, the most viewed in their first step counts.
    """
    if panel.uploader is None:
        raise TwinError(
            f"Relative competence needs an `uploader` column. Name yours with {column_option('uploader', 'NAME')}."
        )
    seen = np.isfinite(panel.views)
    rows, born = np.flatnonzero((panel.uploader != "") & seen.any(axis=1)), seen.argmax(axis=1)
    names, owners = np.unique(panel.uploader[rows], return_inverse=True)
    growth = np.full((len(names), panel.steps), np.nan)
    for index in np.lexsort((panel.views[rows, born[rows]], born[rows])):
        row = rows[index]
        growth[owners[index], born[row] :] = panel.views[row, born[row] :]
    totals = np.nansum(growth, axis=0)
    shares: Floats = growth / np.where(totals > 0, totals, np.nan)
    return shares


def fit_power_law(values: Floats) -> PowerLaw | None:
    """The likeliest power law, above the cutoff that brings law and data closest. None if too few values differ."""
    ordered, laws = np.sort(values[values > 0]), []
    if len(ordered) < FEWEST_IN_TAIL:
        return None
    # The cutoff leaves a twentieth of the values at least: any distribution's last few look like a power law.
    tails = np.geomspace(max(FEWEST_IN_TAIL, len(ordered) / 20), len(ordered), CUTOFFS_TRIED).round().astype(int)
    for cutoff in np.unique(ordered[-tails]):
        logs = np.log(ordered[ordered >= cutoff] / cutoff)
        if logs[-1] > 0:
            slope, count = 1 / float(logs.mean()), len(logs)
            gaps = np.abs(-np.expm1(-slope * logs) - (np.arange(count) + 0.5) / count)
            laws.append(PowerLaw(1 + slope, slope / count**0.5, float(cutoff), count, float(gaps.max()) + 0.5 / count))
    return min(laws, key=lambda law: law.distance, default=None)


def exponent_over_time(panel: Panel, most_steps: int = 120) -> pl.DataFrame:
    """The power law at evenly spaced steps, where there are enough uploaders for one."""
    competence = relative_competence(panel)
    steps = np.linspace(0, panel.steps - 1, min(most_steps, panel.steps)).astype(int).tolist()
    rows = [(step, *law) for step in steps if (law := fit_power_law(competence[:, step]))]
    return pl.DataFrame(rows, schema=["step", *PowerLaw._fields], orient="row")
