"""Commands that take or list scenarios."""

import itertools
import json
import operator
from pathlib import Path
from typing import Annotated, Any

import typer

import twin
from twin.cli.options import Json, Replace, ScenarioName, Settings, VariantName, overrides
from twin.cli.output import complain, print_json, print_table, progress_bar, say, say_answer, say_terms


def run(
    scenario: ScenarioName,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(help="The results folder; by default results/<scenario>.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Cores to use; by default all.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Run a scenario, say which variant wins, and write the results."""
    with progress_bar("Simulating") as progress:
        result = twin.run(
            scenario, overrides(settings), out=out, jobs=jobs, scheduler=scheduler, replace=replace, progress=progress
        )
    from twin.cli.results import conclude, print_result

    if as_json:
        print_json(result.summary.to_dicts())
    else:
        print_result(result)
    conclude(result)


def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Results folders; the first is the baseline.")
    ],
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="VERDICTS", help="Exit with status 1 on these: worse, unknown, trade-off."),
    ] = None,
    metrics: Annotated[
        list[str] | None, typer.Option("--metric", metavar="NAME", help="What that judges; by default the answer's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare saved runs, and say what differs between their scenarios."""
    rows = twin.compare(*folders, fail_on=fail_on or (), metrics=metrics or ()).to_dicts()
    if as_json:
        print_json(rows)
    else:
        _print_differences(rows, twin.load(folders[0]))
    for row in (failed := [row for row in rows if row.get("fails")]):
        complain(f"Failed: {row['variant']}, against {row['baseline']}: {row['metric']} is {row['verdict']}.")
    if failed:
        raise typer.Exit(1)
    if fail_on:
        complain("Passed.")


def _print_differences(rows: list[dict[str, Any]], first: "twin.Result") -> None:
    from twin.experiment.judging.answer import of_pair
    from twin.experiment.judging.metrics import METRICS
    from twin.experiment.judging.wording import change, needs, terms

    pairs = [
        (key, list(own)) for key, own in itertools.groupby(rows, operator.itemgetter("variant", "baseline", "paired"))
    ]
    say_answer(of_pair(group, first.asked, first.about.get("cost", {}).get("unit", "")) for _, group in pairs)
    for (variant, baseline, paired), group in pairs:
        say(f"{variant}, against {baseline} ({'paired' if paired else 'not paired: they met other sessions'})")
        cells = [
            [
                METRICS[row["metric"]].label + ", points" * METRICS[row["metric"]].is_share,
                change(row),
                row["verdict"],
                needs(row),
            ]
            for row in group
        ]
        print_table(["Metric", "Difference (95 %)", "Verdict", "Needs about"], cells, text_columns=(0, 2))
    say_terms(terms((row["metric"] for row in rows), (row["verdict"] for row in rows)))


def explain(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder.")],
    session: Annotated[int, typer.Option(metavar="N", help="As numbered in sessions.parquet.")],
    variant: VariantName = None,
    replication: Annotated[int, typer.Option(metavar="N", help="Where there are several.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the plot; by default under results/.")] = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Play one session again, and show what the rule saw and chose at each request, and what followed."""
    playback = twin.explain(
        results, session, variant=variant, replication=replication, out=out or True, replace=replace
    )
    if as_json:
        print_json(playback.segments.to_dicts())
    else:
        say_answer([playback.story])
        print_table(playback.table.headers, playback.table.rows, text_columns=())


def export(
    source: Annotated[Path, typer.Argument(metavar="RESULTS", help="A run, tuning or rule's folder; a scenario.")],
    player: Annotated[str | None, typer.Option(help="dashjs, hlsjs, shaka or exoplayer.")] = None,
    variant: VariantName = None,
    device: Annotated[str | None, typer.Option(metavar="NAME", help="Where a fleet's devices differ.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file; by default they are printed.")] = None,
    as_json: Json = False,
) -> None:
    """Turn a variant or a tuned winner into a real player's settings, or a trained rule into JavaScript."""
    settings = twin.export(source, player, variant=variant, device=device, out=out)
    if isinstance(settings, str) and not (out or as_json):
        print(settings, end="")
    elif as_json or not out:
        print_json(settings)


def check(scenario: ScenarioName, settings: Settings = None, as_json: Json = False) -> None:
    """Validate a scenario and its files, and estimate its time and memory."""
    rows = twin.check(scenario, overrides(settings))
    if as_json:
        return print_json(rows)
    sessions, segments, cpu_s = (sum(row[key] for row in rows) for key in ("sessions", "segments", "cpu_s"))
    time = (
        f"{cpu_s / 3600:,.1f} hours"
        if cpu_s > 5400
        else f"{cpu_s / 60:.0f} minutes"
        if cpu_s > 90
        else f"{cpu_s + 2:.0f} s"
    )
    return say(
        f"{scenario} is valid: {len(rows):,} variant{'s' * (len(rows) > 1)}, {sessions:,} sessions, "
        f"and {segments:,} segments if everyone watches to the "
        f"end.{' They are a weighted sample.' * any(row['is_sampled'] for row in rows)} "
        f"It needs roughly {time} of one core, and {max(row['memory_gb'] for row in rows):.1f} GB."
    )


def init(
    example: Annotated[str, typer.Argument(help="A bundled scenario, from `twin list`.")] = "starter",
    out: Annotated[Path | None, typer.Option(help="The file to write.")] = None,
) -> None:
    """Write a commented scenario to start from."""
    path = twin.init(example, out)
    say(f"Wrote {path}. Edit it, then: twin run {path}")


def schema() -> None:
    """Print the JSON Schema of scenarios, for completion in an editor."""
    from twin.experiment.scenario.editor_schema import editor_schema

    print_json(editor_schema())


def list_all(as_json: Json = False) -> None:
    """List rules, policies, profiles, trace formats, and bundled traces and scenarios."""
    rows = twin.available()
    if as_json:
        return print_json(rows)
    for kind, group in itertools.groupby(rows, lambda row: row["kind"]):
        cells = []
        for row in group:
            values = ", ".join(f"{key}={json.dumps(value).strip(chr(34))}" for key, value in row["parameters"].items())
            cells.append([row["name"], f"{row['about']}\n{values}".strip()])
        print_table([kind.capitalize(), ""], cells, text_columns=(0, 1))
    return None
