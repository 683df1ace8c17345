"""The migration of format 1. It has no manifest, so each kind of file is checked in a way of its own."""

import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from twin.saved.files import DAMAGE, read_file
from twin.saved.signatures import SIGNATURES
from twin.saved.spreadsheets import CELL_START
from twin.saved.trees import load_trees

TEXT_COLUMNS = {
    "comparison": ("variant", "baseline", "metric", "verdict", "needs_unit"),
    "breakdown": ("variant", "by", "group"),
}
COUNT_COLUMNS = ("sessions", "needs")


def readers(folder: Path, kind: str, recognised: list[Path]) -> dict[str, Callable[[], Any]]:
    """For each file that the folder would have today, a function that returns its content."""
    found: dict[str, Callable[[], Any]] = {}
    for path in folder.iterdir():
        # A file with one of our names that was not recognised is damaged, and must not pass for absent.
        if not (path in recognised or re.fullmatch("|".join(SIGNATURES[kind]), path.name)):
            continue
        if path.name == "run.json":
            found[path.name] = partial(_about_run, path)
        elif path.name == "variants.parquet":
            found[path.name] = partial(_variants, path)
        elif path.name in ("summary.csv", "comparison.csv", "breakdown.csv"):
            found[f"{path.stem}.parquet"] = partial(_result_table, path)
        elif path.suffix == ".ubj" or (path.match("digitwise-*.json") and b'"learner"' in path.read_bytes()[:20]):
            found[f"{path.stem}.ubj"] = partial(_trees, path)
        else:
            found[path.name] = partial(_table if path.suffix == ".parquet" else read_file, path)
    return found


def _about_run(path: Path) -> dict[str, Any]:
    about = {key: value for key, value in read_file(path).items() if key not in ("text_columns", "csv_lines")}
    return about | {"scenario": read_file(path.with_name("scenario.yaml"))}


def _result_table(path: Path) -> pl.LazyFrame:
    """A run's table, from CSV. A file that is cut short is still valid, so it is checked against its line count."""
    about, content = read_file(path.with_name("run.json")), path.read_bytes()
    if not content.endswith(b"\n") or content.count(b"\n") < about["csv_lines"][path.name]:
        raise ValueError(f"{path.name} is cut short")
    texts = TEXT_COLUMNS.get(path.stem, about["text_columns"])
    frame = pl.read_csv(content, schema_overrides=dict.fromkeys(texts, pl.String), infer_schema_length=None)
    gapped = [column.name for column in frame if column.has_nulls() and column.name not in texts]
    return frame.lazy().with_columns(
        *(pl.col(name).cast(pl.Int64 if name in COUNT_COLUMNS else pl.Float64) for name in gapped),
        pl.col(texts).str.replace_all(CELL_START + "'", "${1}"),  # as before they were made safe for spreadsheets
    )


def _variants(path: Path) -> Any:
    """Its `landmarks` only served to make the table of examples, which is saved too."""
    renamed = {'"facts":': '"metadata":', '"blind":': '"unidentified":'}
    about = pl.col("about").str.replace_many(renamed).str.replace(r', "landmarks": \[[^"]*\]', "")
    return _table(path).with_columns(about)


def _table(path: Path) -> Any:
    try:
        (table := read_file(path)).select(pl.all().hash().max()).collect(engine="streaming")
    except DAMAGE:
        raise ValueError(f"{path.name} is damaged") from None
    return table


def _trees(path: Path) -> Any:
    """Trees, checked. They hold their own CRC, which was worked out with zeros in its place."""
    content = path.read_bytes()
    stated = re.search(rb"crc32:([0-9a-f]{8})", content)
    if not stated or int(stated[1], 16) != zlib.crc32(content.replace(stated[0], b"crc32:00000000", 1)):
        raise ValueError(f"{path.name} is damaged")
    return load_trees(path)
