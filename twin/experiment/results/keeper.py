"""Where a run keeps its variants as they finish: in memory, or on disk so that it can resume."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from twin.damage import DAMAGE
from twin.experiment.judging.measure import Measured
from twin.experiment.results import variants_file


class Keeper:
    """In memory. Variants are known by their key, and their rows lack the `variant` column."""

    def __init__(self) -> None:
        self.finished: dict[str, Measured] = {}
        self._rows: dict[str, dict[str, list[pl.LazyFrame]]] = defaultdict(lambda: defaultdict(list))

    def start(self, key: str) -> None:
        self.finished.pop(key, None)
        self._rows.pop(key, None)

    def add_rows(self, key: str, tables: dict[str, pl.DataFrame]) -> None:
        for name, rows in tables.items():
            self._rows[key][name].append(rows.lazy())

    def finish(self, variant: Measured) -> None:
        self.finished[variant.facts.key] = variant

    def rows(self, key: str, table: str) -> list[pl.LazyFrame]:
        return self._rows[key][table]


class DiskKeeper(Keeper):
    """Each variant becomes a folder of `scratch`, renamed into place once it is whole."""

    def __init__(self, scratch: Path, earlier: Iterable[Path]) -> None:
        """It starts with what an interrupted run left in `scratch`, and the variants of `earlier` results."""
        super().__init__()
        self.scratch, self._suffix, self._pieces = scratch, f".{uuid.uuid4().hex[:8]}.partial", 0
        for folder in earlier:
            with suppress(*DAMAGE):
                self._adopt_results(folder)
        for path in scratch.glob(f"*/{variants_file.NAME}"):
            with suppress(*DAMAGE):
                if not path.parent.suffix:
                    self._adopt(path.parent, *variants_file.read_variants(path))

    def start(self, key: str) -> None:
        super().start(key)
        self._partial(key).mkdir(parents=True)

    def add_rows(self, key: str, tables: dict[str, pl.DataFrame]) -> None:
        self._pieces += 1
        for name, rows in tables.items():
            rows.write_ipc(self._partial(key) / f"{name}.{self._pieces:012}.arrow", compression="lz4")

    def finish(self, variant: Measured) -> None:
        partial, folder = self._partial(variant.facts.key), self.scratch / variant.facts.key
        variants_file.write_variants([variant], partial / variants_file.NAME)
        shutil.rmtree(folder, ignore_errors=True)
        self._adopt(partial.rename(folder), variant)

    def drop_partial(self) -> None:
        for folder in self.scratch.glob(f"*{self._suffix}"):
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self.scratch.rmdir()

    def clear(self, keys: Iterable[str]) -> None:
        """Once the results are saved. Another run's unfinished work stays."""
        done = set(keys)
        for folder in self.scratch.glob("*"):
            if folder.name.partition(".")[0] in done:
                shutil.rmtree(folder, ignore_errors=True)
        self.drop_partial()

    def _partial(self, key: str) -> Path:
        return self.scratch / f"{key}{self._suffix}"

    def _adopt(self, folder: Path, variant: Measured) -> None:
        self.finished[variant.facts.key] = variant
        for table in variant.facts.columns:
            self._rows[variant.facts.key][table] = [pl.scan_ipc(sorted(folder.glob(f"{table}.*.arrow")), glob=False)]

    def _adopt_results(self, folder: Path) -> None:
        variants = variants_file.read_variants(folder / variants_file.NAME)
        tables = {
            name: pl.scan_parquet(folder / f"{name}.parquet", glob=False)
            for each in variants
            for name in each.facts.columns
        }
        for table in tables.values():
            table.collect_schema()  # raises if it is gone or cut short
        for variant in variants:
            self.finished[variant.facts.key] = variant
            for name, columns in variant.facts.columns.items():
                self._rows[variant.facts.key][name] = [tables[name].filter(variant=variant.name).select(columns)]
