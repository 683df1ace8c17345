"""Options that several commands share."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from simulator.errors import TwinError

COLUMN_HELP = "Give a table's column by its name or number; `OURS=` leaves it out."
DIALECT_HELP = "Say how a table is written: separator, header, decimal or dates."
Json = Annotated[bool, typer.Option("--json", help="Print only a JSON list of rows.")]
ScenarioName = Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a name from `twin list`.")]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted key.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="OURS=THEIRS", help=COLUMN_HELP)]
Dialect = Annotated[list[str] | None, typer.Option("--dialect", metavar="KEY=VALUE", help=DIALECT_HELP)]
ModelOut = Annotated[Path, typer.Option("--out", metavar="MODEL", help="The folder to save the model in.")]
VariantName = Annotated[str | None, typer.Option("--variant", metavar="NAME", help="Where there are several.")]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite what an earlier run saved there.")]


FLAGS = {
    "columns": "column",
    "metrics": "metric",
    "features": "feature",
    "overrides": "set",
    "first_s": "first",
    "windows_days": "windows",
}
OPPOSITES = {"cumulative": "no-cumulative", "absent_is_zero": "absent-is-unknown", "unfinished": "finished"}


def as_flag(name: str, value: Any) -> str:
    """An argument of a Python function, as it is typed at the command line."""
    flag = "--" + (OPPOSITES[name] if value is False else FLAGS.get(name, name.replace("_", "-")))
    if value is None or isinstance(value, bool):
        return flag
    values = [f"{key}={each}" for key, each in value.items()] if isinstance(value, dict) else [str(value)]
    return " ".join(f"{flag} {shlex.quote(each)}" for each in values)


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair[1:]:
            raise TwinError(f"{option} {pair}: it needs a name, `=` and a value, with no spaces around the `=`.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given or ())}


def stated(columns: list[str] | None, dialect: list[str] | None) -> dict[str, Any]:
    """What the options say of a table, as the Python functions take it."""
    return {"columns": pairs("--column", columns), "dialect": pairs("--dialect", dialect)}


def overrides(settings: list[str] | None) -> dict[str, Any]:
    from twin.experiment.scenario.source import parse_yaml

    return {key: parse_yaml(value, f"--set {key}")[0] for key, value in pairs("--set", settings).items()}
