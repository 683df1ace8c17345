"""Where a run keeps its variants as they finish: in memory, or on disk so that it can resume."""

import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from simulator.locks import locked, made_and_locked
from twin.experiment.judging.measure import VariantResult
from twin.experiment.results import variants_file
from twin.saved.files import DAMAGE
from twin.saved.folders import UNFINISHED, Destination
from twin.saved.manifest import MANIFEST, is_whole, read_manifest, write_folder


class Checkpoints:
    """Finished variants, in memory. They are known by their key, and their rows lack the `variant` column."""

    def __init__(self) -> None:
        self.finished: dict[str, VariantResult] = {}
        self._rows: dict[str, dict[str, list[pl.LazyFrame]]] = defaultdict(lambda: defaultdict(list))

    def start(self, key: str) -> None:
        self.finished.pop(key, None)
        self._rows.pop(key, None)

    def add_rows(self, key: str, tables: dict[str, pl.DataFrame]) -> None:
        for name, rows in tables.items():
            self._rows[key][name].append(rows.lazy())

    def finish(self, variant: VariantResult) -> None:
        self.finished[variant.metadata.key] = variant

    def rows(self, key: str, table: str) -> list[pl.LazyFrame]:
        return self._rows[key][table]


class DiskCheckpoints(Checkpoints):
    """Each variant becomes a folder `<key>.<run>` of `scratch`, and gets a manifest once it is whole.

    Runs may share a scratch folder. Each writes only in folders of its own, and reads any that is whole.
    """

    def __init__(self, scratch: Path, keys: Collection[str], earlier: Iterable[Path]) -> None:
        """Start with the variants of `keys` that `earlier` results hold, or that another run left in `scratch`."""
        super().__init__()
        self.scratch, self._keys, self._run, self._pieces = scratch, set(keys), uuid.uuid4().hex[:8], 0
        for folder in earlier:
            with suppress(*DAMAGE):
                self._adopt_results(folder)
        for folder in self._variant_folders():
            with suppress(*DAMAGE):
                if is_whole(folder):
                    self._adopt(folder, *_variants_in(folder))

    def start(self, key: str) -> None:
        super().start(key)
        self._folder(key).mkdir()

    def add_rows(self, key: str, tables: dict[str, pl.DataFrame]) -> None:
        self._pieces += 1
        for name, rows in tables.items():
            rows.write_ipc(self._folder(key) / f"{name}.{self._pieces:012}.arrow", compression="lz4")

    def finish(self, variant: VariantResult) -> None:
        folder = self._folder(variant.metadata.key)
        write_folder(folder, "variant", {variants_file.NAME: variants_file.as_rows([variant])})
        self._adopt(folder, variant)

    def release(self) -> None:
        """Mark this run's variants as no longer needed. Their rows stay, since another run may be reading them."""
        for folder in self._variant_folders():
            (folder / MANIFEST).unlink(missing_ok=True)

    def _folder(self, key: str) -> Path:
        return self.scratch / f"{key}.{self._run}"

    def _variant_folders(self) -> list[Path]:
        return [folder for folder in self.scratch.iterdir() if folder.stem in self._keys]

    def _adopt(self, folder: Path, variant: VariantResult) -> None:
        self.finished[variant.metadata.key] = variant
        for table in variant.metadata.columns:
            self._rows[variant.metadata.key][table] = [pl.scan_ipc(sorted(folder.glob(f"{table}.*.arrow")), glob=False)]

    def _adopt_results(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        if not manifest or not (self._keys - self.finished.keys()).intersection(manifest.keys):
            return
        # Our own links to the tables, since another run may replace the folder before they are read.
        linked, names = self._folder(uuid.uuid4().hex), [name for name in manifest.files if name.endswith(".parquet")]
        linked.mkdir()
        for name in names:
            try:
                os.link(folder / name, linked / name)
            except OSError:
                shutil.copyfile(folder / name, linked / name)
        if manifest.damage(linked, names):
            return
        for variant in _variants_in(linked):
            self.finished[variant.metadata.key] = variant
            for name, columns in variant.metadata.columns.items():
                table = pl.scan_parquet(linked / f"{name}.parquet", glob=False)
                self._rows[variant.metadata.key][name] = [table.filter(variant=variant.name).select(columns)]


def _variants_in(folder: Path) -> list[VariantResult]:
    return variants_file.from_rows(pl.read_parquet(folder / variants_file.NAME, glob=False))


@contextmanager
def checkpointing(destination: Destination) -> Iterator[DiskCheckpoints]:
    """Checkpoints for a block that runs variants and saves them. If the block fails, those that finished stay."""
    first = destination.tried[0].resolve()
    home = first if first.is_dir() and not os.access(first.parent, os.W_OK) else first.parent
    scratch = home / f".{first.name}{UNFINISHED}"
    try:
        with made_and_locked(scratch, shared=True):
            checkpoints = DiskCheckpoints(scratch, destination.keys, destination.tried)
            yield checkpoints
            checkpoints.release()
    finally:
        with suppress(OSError), locked(scratch, wait=False):  # the last run to leave tidies up
            for folder in scratch.iterdir():
                if not (folder / MANIFEST).exists():
                    shutil.rmtree(folder, ignore_errors=True)
            scratch.rmdir()
