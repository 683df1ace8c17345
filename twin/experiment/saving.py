"""The results folder."""

import itertools
import json
from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.experiment.gather import BREAKDOWN, COMPARISON, FORMAT
from twin.experiment.result import TABLES, Result
from twin.experiment.source import dump_yaml, parse_yaml
from twin.folders import writing


def choose_folder(out: Path | None, name: str, fingerprint: str, *, replace: bool) -> Path:
    """Other results are never overwritten unasked: the default folder gets a number, and a named one is refused."""
    if out is None:
        folders = (Path("results", name if count == 1 else f"{name}-{count}") for count in itertools.count(1))
        return next(folder for folder in folders if _is_free(folder, fingerprint, replace))
    if _is_free(out, fingerprint, replace):
        return out
    if _saved_fingerprint(out):
        raise TwinError(f"{out} holds the results of a different run. Name another folder, or add --replace.")
    raise TwinError(f"{out} exists and is not a results folder. Name a new or empty one.")


def _is_free(folder: Path, fingerprint: str, replace: bool) -> bool:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return True
    saved = _saved_fingerprint(folder)
    return saved == fingerprint or (replace and saved is not None)


def _saved_fingerprint(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / "run.json").read_bytes())["fingerprint"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def save(result: Result, folder: Path, report: str) -> None:
    text_columns = [name for name, kind in result.summary.schema.items() if kind == pl.String]
    texts = {
        "summary.csv": spreadsheet_safe(result.summary).write_csv(),
        "comparison.csv": spreadsheet_safe(result.comparison).write_csv(),
        "breakdown.csv": spreadsheet_safe(result.breakdown).write_csv(),
        "scenario.yaml": dump_yaml(result.scenario),
        "report.html": report,
        "run.json": json.dumps(result.about | {"text_columns": text_columns}, indent=2),
    }
    with writing(folder, [f"{name}.parquet" for name in TABLES]) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        for name in TABLES:
            if (frame := getattr(result, name)) is not None:
                frame.write_parquet(scratch / f"{name}.parquet", compression="lz4")
    result.folder = folder


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    return frame.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@'\t\r])", "'$1"))


def load(folder: str | Path) -> Result:
    """Open a results folder."""
    folder = Path(folder)

    def table(name: str, types: dict[str, Any]) -> pl.DataFrame:
        frame = pl.read_csv((folder / name).read_bytes(), schema_overrides=types, infer_schema_length=None)
        empty = [column.name for column in frame if column.has_nulls() and column.name not in types]
        return frame.with_columns(pl.col(empty).cast(pl.Float64)).with_columns(pl.col(pl.String).str.strip_prefix("'"))

    def rows(name: str) -> pl.DataFrame | None:
        return pl.read_parquet(folder / name, glob=False) if (folder / name).exists() else None

    try:
        about = json.loads((folder / "run.json").read_bytes())
        if about["format"] > FORMAT:
            raise TwinError(f"{folder} was saved by a later StreamTwin. Upgrade to open it.")
        return Result(
            table("summary.csv", dict.fromkeys(about.pop("text_columns"), pl.String)),
            table("comparison.csv", COMPARISON),
            table("breakdown.csv", BREAKDOWN),
            parse_yaml((folder / "scenario.yaml").read_text(encoding="utf-8"), str(folder / "scenario.yaml"))[0],
            about,
            **{name: rows(f"{name}.parquet") for name in TABLES},
            folder=folder,
        )
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise TwinError(f"{folder} is not a whole results folder ({error}). Name one that `twin run` wrote.") from None
