"""The results folder."""

from pathlib import Path

from simulator.locks import locked
from twin.experiment.results import variants_file
from twin.experiment.results.result import TABLES, Result
from twin.experiment.scenario.source import dump_yaml, parse_yaml
from twin.saved.files import read_file
from twin.saved.folders import Destination, Kind
from twin.saved.opening import opening

SUMMARIES = ("summary", "comparison", "breakdown")
SUMMARY_FILES = {f"{name}.{suffix}": name for name in SUMMARIES for suffix in ("csv", "parquet")}
RUN = Kind("run", (*SUMMARY_FILES, "scenario.yaml", "report.html", "run.json", variants_file.NAME), "a results folder")


def save(result: Result, destination: Destination, report: str) -> None:
    scenario = dump_yaml(result.scenario)
    destination.save(
        {file: getattr(result, name) for file, name in SUMMARY_FILES.items()}
        | {f"{name}.parquet": table for name, table in result.tables.items()}
        | ({"devices.csv": result.devices} if "devices" in result.tables else {})
        | {"scenario.yaml": scenario, "report.html": report, variants_file.NAME: variants_file.as_rows(result.variants)}
        | {"run.json": result.about | {"scenario": scenario}}  # as scenario.yaml is the user's to edit
    )
    result.folder = destination.folder
    with locked(result.folder, shared=True):
        result.tables = {name: read_file(result.folder / f"{name}.parquet") for name in result.tables}


def load(folder: str | Path) -> Result:
    """Open a results folder."""
    with opening(Path(folder), "results folder", "run") as files:
        about = files["run.json"]
        scenario = dict(parse_yaml(about.pop("scenario"), str(Path(folder, "scenario.yaml")))[0])
        summary, comparison, breakdown = (files[f"{name}.parquet"].collect() for name in SUMMARIES)
        variants = variants_file.from_rows(files[variants_file.NAME].collect())
        recorded = {name for variant in variants for name in variant.metadata.columns}
        tables = {name: files[f"{name}.parquet"] for name in TABLES if name in recorded or f"{name}.parquet" in files}
        return Result(summary, comparison, breakdown, scenario, about, variants, tables, Path(folder))
