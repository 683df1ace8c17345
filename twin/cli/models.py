"""What the commands under `twin fit`, `twin forecast` and `twin backtest` share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twin.cli.options import Columns, Dialect, stated
from twin.cli.output import print_json, print_table, say, say_answer, say_terms

if TYPE_CHECKING:
    from polars import DataFrame

    from twin.report.page import Table

Command = Callable[..., None]
ForecastOut = Annotated[Path | None, typer.Option(metavar="DIR", help="By default, a folder under results/.")]
BacktestOut = Annotated[Path | None, typer.Option(metavar="DIR", help="Write backtest.csv and report.html here.")]


def with_options(**annotations: Any) -> Callable[[Command], Command]:
    """Add these options, `--column` and `--dialect` to a command. Its `**options` gets those that the user gives."""
    annotations |= {"columns": Columns, "dialect": Dialect}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(columns: Columns, dialect: Dialect, **options: Any) -> None:
            given = {name: value for name, value in options.items() if name not in annotations or value is not None}
            command(**given, **stated(columns, dialect))

        *own, _ = inspect.signature(command).parameters.values()
        vars(call)["__signature__"] = inspect.Signature([*own, *added])
        call.__annotations__ = command.__annotations__ | annotations
        return call

    return decorate


def show(rows: "DataFrame", as_json: bool, answer: Sequence[str], tables: Sequence["Table"], about: str = "") -> None:
    """Print the rows as JSON; or else the answer, the tables that have rows, and what those mean."""
    if as_json:
        print_json(rows.to_dicts())
        return
    say_answer([" ".join(answer)] if answer else [])
    for table in tables:
        if table.rows:
            print_table(table.headers, table.rows)
            say_terms(table.terms)
    if about:
        say(about)
