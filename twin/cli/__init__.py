"""The command line. It only parses and prints."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from simulator.errors import TwinError
from twin.cli import cache, emulate, engagement, releases, scenarios, service, traces, tune, uploads, views
from twin.cli.options import as_flag
from twin.cli.output import ToStandardError, complain, say_notes
from twin.options import worded
from twin.version import __version__

app = typer.Typer(
    help="Simulate a video service, and learn which ABR rule or cache policy wins.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(scenarios.run)
app.command()(scenarios.check)
app.command()(tune.tune)
app.command()(tune.train)
app.command()(emulate.emulate)
app.command()(scenarios.compare)
app.command()(scenarios.explain)
app.command()(scenarios.export)
app.command()(scenarios.init)
app.command()(scenarios.schema)
app.command("list")(scenarios.list_all)
app.command()(traces.traces)
app.command()(cache.cache)
fit = typer.Typer(help="Fit a model to your own data.", no_args_is_help=True)
forecast = typer.Typer(help="Forecast demand from your own data.", no_args_is_help=True)
backtest = typer.Typer(help="Score models on the later part of your own data.", no_args_is_help=True)
fit.command("service")(service.fit)
backtest.command("network")(service.backtest)
fit.command("engagement")(engagement.fit)
app.add_typer(fit, name="fit")
backtest.command("engagement")(engagement.backtest)
app.add_typer(backtest, name="backtest")
fit.command("uploads")(uploads.fit)
forecast.command("uploads")(uploads.forecast)
backtest.command("uploads")(uploads.backtest)
fit.command("views")(views.fit)
forecast.command("views")(views.forecast)
backtest.command("views")(views.backtest)
fit.command("releases")(releases.fit)
forecast.command("releases")(releases.forecast)
backtest.command("releases")(releases.backtest)
app.add_typer(forecast, name="forecast")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"StreamTwin {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    # Imports leave little garbage among many objects. Searching them, then and at exit, is a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page that lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("twin")
    log.handlers, log.propagate = [ToStandardError()], False
    log.setLevel(logging.INFO)
    try:
        with worded(as_flag):
            app()
    except TwinError as error:
        say_notes()
        complain(f"Error: {error}")
        sys.exit(2)
    finally:
        say_notes()
