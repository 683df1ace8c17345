"""`twin.backtest("network", ...)`."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.api.frames import takes_table
from twin.inputs.dialect import Stated
from twin.inputs.downloads.table import read_downloads
from twin.notes import note, noted
from twin.options import column_option
from twin.report.service import network_report
from twin.saved.folders import destination_for
from twin.saved.rows import BACKTEST, save
from twin.service import backtest as predicting
from twin.service.networks import as_timed, kept_views
from twin.service.playback import in_turn
from twin.service.sources import sort_out
from twin.service.views import gather_views, with_title_numbers


@takes_table
def backtest(
    path: Path,
    *,
    out: str | Path | None = None,
    pattern: str | None = None,
    key: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    replace: bool = False,
) -> pl.DataFrame:
    """Predict each download's time from the earlier ones of its session, in a table of downloads or an access log."""
    destination = destination_for(BACKTEST, out, replace=replace)
    sources = sort_out([path], [], Stated.of(columns, dialect))
    if sources.access_logs:
        traffic = sources.traffic(key, pattern, lambda share: None)
        if "took_s" not in traffic.requests:
            raise TwinError(
                f"{path}: no field says how long a request took. Name it with {column_option('transfer_ms')}."
            )
        views = gather_views(traffic, with_title_numbers(traffic.objects)[0]["title"].to_numpy())
        kept = pl.col("view").is_in(kept_views(views.views, len(views.video)).implode())
        downloads = as_timed(in_turn(views.video.filter(kept)), 0)
    else:
        read = [read_downloads(sources.sheet(file)) for file in sources.tables or sources.player_logs]
        note(*(each for _, notes in read for each in notes))
        downloads = pl.concat(
            rows.with_columns(session=f"{at} " + pl.col("session")) for at, (rows, _) in enumerate(read)
        )
    rows = predicting.backtest(downloads)
    if not rows["downloads"].sum():
        raise TwinError(f"{path}: no session has over {predicting.SETTLED} downloads, so there is nothing to predict.")
    if destination:
        save(destination, rows, network_report(path.name, rows, noted()))
    return rows
