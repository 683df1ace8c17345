"""How often the 80 % interval of a service's total views holds. Give the folder of public data."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.hip import load_active
from simulator.units import DAY_S
from twin.demand.views.boosted import Boosted
from twin.demand.views.outlook import outlook_of
from twin.demand.views.panel import Panel
from twin.inputs.demand.view_series import Counting, read_view_series
from twin.inputs.requests import read_request_log

HORIZON_DAYS, PARTS = 14, 5


def services(data: Path) -> Iterator[tuple[str, Panel]]:
    youtube = load_active(data / "demand")[0]
    yield "YouTube", Panel(youtube.videos[:1500], youtube.views[:1500])
    yield "Bilibili", Panel(**read_view_series(data / "demand/bilibili_daily.parquet", counting=Counting(True)).arrays)
    log = read_request_log(next((data / "cache").glob("movietweetings*.csv.gz")))
    requests = log.read(0, log.requests)
    days = (requests.time_s // DAY_S - requests.time_s[0] // DAY_S).astype(int)
    counts = np.zeros((log.objects, days[-1] + 1))
    np.add.at(counts, (requests.key, days), 1)
    counts = counts[:, 1:-1][:, -150:]
    yield "MovieTweetings", Panel(np.arange(log.objects).astype(str), counts).take(counts.sum(axis=1) > 0)


def trials(panel: Panel) -> Iterator[dict[str, float]]:
    """A fifth of the videos stands for a service, at four origins."""
    for part in range(PARTS):
        own = panel.take(np.arange(part, len(panel.videos), PARTS))
        for origin in np.linspace(own.steps // 2, own.steps - HORIZON_DAYS, 4).astype(int):
            past = own.take(np.nansum(own.views[:, :origin], axis=1) > 0).until(origin)
            ahead = Boosted(HORIZON_DAYS).fit(past).predict(past, HORIZON_DAYS)
            last = outlook_of(past, ahead).totals(pl.Series(range(HORIZON_DAYS))).row(-1, named=True)
            real = np.nansum(own.views[:, origin : origin + HORIZON_DAYS])
            yield {
                "error": abs(last["cumulative"] / real - 1),
                "bias": last["cumulative"] / real - 1,
                "bias without new videos": ahead.mean.sum() / real - 1,
                "high end": last["cumulative_high"] / last["cumulative"] - 1,
                "held": float(last["cumulative_low"] <= real <= last["cumulative_high"]),
            }


if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    for name, panel in services(Path(sys.argv[1])):
        means = pl.DataFrame(trials(panel)).mean().row(0, named=True)
        print(name, ", ".join(f"{figure} {value:.1%}" for figure, value in means.items()))
