"""The results folder."""

import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.damage import DAMAGE
from twin.experiment.judging.breakdown import BREAKDOWN
from twin.experiment.judging.verdicts import COMPARISON
from twin.experiment.results import variants_file
from twin.experiment.results.keeper import DiskKeeper
from twin.experiment.results.result import FORMAT, TABLES, Result
from twin.experiment.scenario.source import dump_yaml, parse_yaml
from twin.folders import is_unused, writing
from twin.spreadsheets import spreadsheet_safe, unguarded

SMALL_BYTES = 200_000_000
CSVS = ("summary.csv", "comparison.csv", "breakdown.csv")
ABOUT = ("name", "versions", "inputs", "keys", "basis", "swept", "baselines", "headline", "answer", "notes", "failures")


def choose_folder(folders: Iterable[Path], keys: Collection[str], *, replace: bool) -> tuple[Path, DiskKeeper]:
    """No variant's results are lost unasked: the default folder gets a number, and a named one is refused."""

    def is_free(folder: Path) -> bool:
        saved = _saved_keys(folder)
        return is_unused(folder) or (saved is not None and (replace or saved <= set(keys)))

    tried = []
    for folder in folders:
        tried.append(folder)
        if is_free(folder):
            earlier = [each for each in tried if (_saved_keys(each) or set()) & set(keys)]
            first = tried[0].resolve()
            return folder, DiskKeeper(first.with_name(f".{first.name}.unfinished"), earlier)
    if _saved_keys(tried[0]) is not None:
        raise TwinError(f"{tried[0]} holds the results of a different run. Name another folder, or add --replace.")
    raise TwinError(f"{tried[0]} exists and is not a results folder. Name a new or empty one.")


def _saved_keys(folder: Path) -> set[str] | None:
    try:
        return set(json.loads((folder / "run.json").read_bytes())["keys"])
    except DAMAGE:
        return None


def save(result: Result, folder: Path, report: str) -> None:
    csvs = {name: spreadsheet_safe(getattr(result, name.removesuffix(".csv"))).write_csv() for name in CSVS}
    for_loading = {
        "text_columns": [name for name, kind in result.summary.schema.items() if kind == pl.String],
        "csv_lines": {name: text.count("\n") for name, text in csvs.items()},
    }
    texts = csvs | {
        "scenario.yaml": dump_yaml(result.scenario),
        "report.html": report,
        "run.json": json.dumps(result.about | for_loading, indent=2),
    }
    with writing(folder, [f"{name}.parquet" for name in TABLES]) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        for name, table in result.tables.items():
            table.sink_parquet(scratch / f"{name}.parquet", compression="lz4")
        variants_file.write_variants(result.variants, scratch / variants_file.NAME)
    result.folder, result.tables = folder, _scan_tables(folder)


def _scan_tables(folder: Path) -> dict[str, pl.LazyFrame]:
    """Small tables are read at once, so that they outlive the folder."""
    paths = {name: path for name in TABLES if (path := folder.resolve() / f"{name}.parquet").exists()}
    return {
        name: pl.scan_parquet(path.read_bytes() if path.stat().st_size < SMALL_BYTES else path, glob=False)
        for name, path in paths.items()
    }


def load(folder: str | Path) -> Result:
    """Open a results folder."""
    folder = Path(folder)
    try:
        about = json.loads((folder / "run.json").read_bytes())
        if about["format"] > FORMAT:
            raise TwinError(f"{folder} was saved by a later StreamTwin. Upgrade to open it.")
        lines = dict(about.pop("csv_lines", {}))  # the earliest folders lack them
        types = dict.fromkeys(about.pop("text_columns"), pl.String), COMPARISON, BREAKDOWN
        summary, comparison, breakdown = map(_read_csv, (folder / name for name in CSVS), types, map(lines.get, CSVS))
        result = Result(
            summary,
            comparison,
            breakdown,
            parse_yaml((folder / "scenario.yaml").read_text(encoding="utf-8"), str(folder / "scenario.yaml"))[0],
            about,
            variants_file.read_variants(folder / variants_file.NAME),
            _scan_tables(folder),
            folder,
        )
        _check_whole(result)
    except DAMAGE as error:
        raise TwinError(f"{folder} is not a whole results folder ({error}). Name one that `twin run` wrote.") from None
    return result


def _read_csv(path: Path, types: Mapping[str, Any], saved_lines: int | None) -> pl.DataFrame:
    """A file that is cut short is still valid CSV, so its lines are counted."""
    content = path.read_bytes()
    if not content.endswith(b"\n") or content.count(b"\n") < (saved_lines or 0):
        raise ValueError(f"{path.name} is cut short")
    frame = pl.read_csv(content, schema_overrides=types, infer_schema_length=None)
    empty = [column.name for column in frame if column.has_nulls() and column.name not in types]
    return unguarded(frame.with_columns(pl.col(empty).cast(pl.Float64)))


def _check_whole(result: Result) -> None:
    """Now, so that damage is not met later as a traceback."""
    if missing := [key for key in ABOUT if key not in result.about]:
        raise ValueError(f"run.json lacks {', '.join(missing)}")
    if set(result.summary["variant"]) != {variant.name for variant in result.variants}:
        raise ValueError("summary.csv does not have a row for each variant")
    if "verdict" not in result.comparison or not isinstance(result.scenario, dict):
        raise ValueError("comparison.csv or scenario.yaml was overwritten")
    for table in result.tables.values():
        table.collect_schema()
