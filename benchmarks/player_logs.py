"""Reading a synthetic Bitmovin export, against polars parsing the same file and keeping nothing.

python benchmarks/player_logs.py [MILLIONS_OF_EVENTS]
"""

import resource
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from twin.inputs.dialect import Stated
from twin.inputs.logs import Batch, read_log
from twin.inputs.logs.export import write_bitmovin
from twin.inputs.sheets import open_sheet
from twin.inputs.tables import read_tables

VIEWERS, AT_ONCE = 20_000, 200


def copies(event_count: int) -> Iterator[Batch]:
    """One small trial again and again, under new ids."""
    from twin.engagement.population import Population
    from twin.experiment.world.trial import log_population

    ((views, events),) = log_population(Population(logged_sessions=100), AT_ONCE).batches()
    assert events is not None
    for copy in range(-(-event_count // len(events))):
        view = pl.col("view") + copy * len(views)
        ids = {name: str(uuid.UUID(int=(copy * AT_ONCE + int(name)) % VIEWERS)) for name in views["viewer"].unique()}
        yield Batch(views.with_columns(view, pl.col("viewer").replace(ids)), events.with_columns(view))


def write(path: Path, event_count: int) -> None:
    write_bitmovin(copies(event_count), path)


def main(millions: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.csv")
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # so that the peak below is the reader's
            pool.submit(write, path, int(millions * 1e6)).result()
        start, start_cpu = time.perf_counter(), time.process_time()
        log = read_log(path)
        wall_s, cpu_s = time.perf_counter() - start, time.process_time() - start_cpu
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        views, viewers = log.views.select(pl.len(), pl.col("viewer").n_unique()).collect().row(0)
        start_cpu = time.process_time()
        sheet = open_sheet(path, Stated(), whole=False)
        rows = sum(len(table.numbers("duration")) for table in read_tables(sheet, {"duration": "", "video_id": ""}))
        table_s = time.process_time() - start_cpu
        start_cpu = time.process_time()
        pl.scan_csv(path, infer_schema=False).select(pl.all().str.len_bytes().sum()).collect(engine="streaming")
        parse_s = time.process_time() - start_cpu
        print(f"{rows:,} rows, {path.stat().st_size / 1e9:.2f} GB, {views:,} views, {viewers:,} viewers")
        print(f"read_log: {cpu_s:.1f} CPU-s, {wall_s:.1f} s, peak {peak_mb:.0f} MB, {cpu_s / parse_s:.1f} x parsing")
        print(f"read_tables, two columns: {rows / table_s / 1e6:.1f} M rows/s, {table_s / parse_s:.1f} x parsing")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 2)
