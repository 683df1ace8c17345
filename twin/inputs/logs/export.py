"""Writing a log as Bitmovin would export it, to try the tools on viewers whose behaviour is known."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.inputs.logs.bitmovin import STATE_NAMES, TIME_IN_STATE
from twin.inputs.logs.log import Batch
from twin.inputs.logs.source import MS
from twin.saved.folders import staged
from twin.saved.spreadsheets import spreadsheet_safe

HEARTBEAT_S = 60
FIRST_TIME_S = 1.7e9  # views without a time follow it, a second apart


def write_bitmovin(batches: Iterable[Batch], path: str | Path, *, synthetic: bool = True) -> None:
    """Write a log as Bitmovin's CSV, packed if the name ends in `.gz`.

    A column `synthetic` keeps that label on whatever is fitted to it.
    """
    path = Path(path).absolute()
    try:
        with staged(path) as scratch:
            with (scratch / path.name).open("wb") as file:
                for index, batch in enumerate(batches):
                    spreadsheet_safe(_rows(batch)).with_columns(synthetic=synthetic).write_csv(
                        file,
                        include_header=not index,
                        compression="gzip" if path.suffix.lower() == ".gz" else "uncompressed",
                    )
            (scratch / path.name).replace(path)
    except OSError as error:
        raise TwinError(f"{path}: cannot be written ({error.strerror}). Name another file.") from None


def _rows(batch: Batch) -> pl.DataFrame:
    if batch.events is None:
        raise TwinError("A Bitmovin export has a row an event, and this log has none. Use one with events.")
    state, duration_s, view = pl.col("state"), pl.col("duration_s"), pl.col("view")
    about = batch.views.select(
        "view",
        # Players give the id 0 to whoever is not signed in, and the reader drops it.
        custom_user_id=pl.col("viewer").replace("0", "00"),
        video_id="video",
        video_duration=_ms(duration_s),
        device_class=pl.col("device").str.to_titlecase(),
        isp="connection",
        experiment_name="policy",
        download_speed=pl.col("throughput_kbps") * 1e3,
        start_s=pl.coalesce("time", FIRST_TIME_S + view),
        lost=pl.col("ending") == "lost",
    )
    rows = _heartbeats(batch.events).join(about, on="view", maintain_order="left")
    server_s = pl.col("start_s") + duration_s.cum_sum().over("view")
    duration = _ms(duration_s).clip(1)
    return rows.select(
        impression_id=view,
        sequence_number=pl.int_range(pl.len()).over("view"),
        **{name: name for name in about.drop("view", "start_s", "lost").columns},
        time=_ms(server_s),
        client_time=_ms(server_s - pl.col("latency_s")),
        state=state.replace_strict({ours: names[0] for ours, names in STATE_NAMES.items()}, return_dtype=pl.String),
        duration=duration,
        **{column: duration * (state == ours) for column, ours in TIME_IN_STATE.items()},
        videotime_start=_ms(pl.col("position_s")),
        videotime_end=_ms(pl.col("position_s") + duration_s * (state == "playing")),
        video_bitrate=(pl.col("kbps") * 1e3).round().cast(pl.Int64),
        error_code=pl.when(pl.col("lost") & view.is_last_distinct()).then(1000),
    )


def _heartbeats(events: pl.DataFrame) -> pl.DataFrame:
    duration_s, done_s = pl.col("duration_s"), pl.col("beat") * HEARTBEAT_S
    beats = pl.int_ranges((duration_s / HEARTBEAT_S).ceil().cast(pl.Int64).clip(1))
    return (
        events.with_columns(beat=beats)
        .explode("beat")
        .with_columns(
            duration_s=(duration_s - done_s).clip(upper_bound=HEARTBEAT_S),
            position_s=pl.col("position_s") + done_s * (pl.col("state") == "playing"),
        )
    )


def _ms(seconds: pl.Expr) -> pl.Expr:
    return (seconds * MS).round().cast(pl.Int64)
