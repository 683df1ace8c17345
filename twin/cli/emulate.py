"""The command that plays a scenario in a real player."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Json, Replace, ScenarioName, Settings, overrides
from twin.cli.output import print_json, print_table, progress_bar, say


def emulate(
    scenario: ScenarioName,
    settings: Settings = None,
    sample: Annotated[int, typer.Option(help="Sessions to play for each variant.")] = 10,
    repeats: Annotated[int, typer.Option(help="Playbacks of each; two show the player's own spread.")] = 2,
    out: Annotated[Path | None, typer.Option(help="The folder; by default results/<scenario>-emulated.")] = None,
    jobs: Annotated[int | None, typer.Option(help="The most playbacks at once; by default five a core.")] = None,
    keep_late: Annotated[bool, typer.Option("--keep-late", help="Keep playbacks that ran late.")] = False,
    access_log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Send CMCD, and log the requests here.")
    ] = None,
    chromium: Annotated[str | None, typer.Option(help="The browser, if it is not on PATH.")] = None,
    ffmpeg: Annotated[str | None, typer.Option(help="ffmpeg, if it is not on PATH.")] = None,
    dashjs: Annotated[Path | None, typer.Option(help="Your own build's dash.all.min.js.")] = None,
    hlsjs: Annotated[Path | None, typer.Option(help="Your own build's hls.min.js.")] = None,
    shaka: Annotated[Path | None, typer.Option(help="Your own build's shaka-player.compiled.js.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Play a scenario in the real dash.js, hls.js or Shaka, and give the simulator's error."""
    from twin.cli.results import conclude, print_result
    from twin.report.emulation import ABOUT_ERRORS, error_table, ranking_answer

    with progress_bar("Playing") as progress:
        result = twin.emulate(
            scenario,
            overrides(settings),
            sample=sample,
            repeats=repeats,
            out=out,
            jobs=jobs,
            keep_late=keep_late,
            access_log=access_log,
            replace=replace,
            chromium=chromium,
            ffmpeg=ffmpeg,
            dashjs=dashjs,
            hlsjs=hlsjs,
            shaka=shaka,
            progress=progress,
        )
    errors = result.about["emulation"]["errors"]
    if as_json:
        print_json(errors)
    else:
        print_result(result)
        table = error_table(errors)
        print()
        print_table(table.headers, table.rows)
        for sentence in (*ranking_answer(result), ABOUT_ERRORS):
            say(sentence)
    conclude(result)
