"""`twin cache`."""

from pathlib import Path
from typing import Annotated

import typer

import twin
from twin.cli.options import Columns, Dialect, Json, Replace, pairs, stated
from twin.cli.output import print_json, print_table, progress_bar, say, say_answer


def cache(
    path: Annotated[Path, typer.Argument(metavar="LOG", help="A row a request: object; optional time, size, site.")],
    policy: Annotated[
        list[str] | None, typer.Option(metavar="lru,gdsf", help="Also NAME:KEY=VALUE or FILE.py:NAME. By default all.")
    ] = None,
    capacity: Annotated[
        list[str] | None,
        typer.Option(metavar="1%,20GB,500", help="Of each site's cache, or as 1TB,FRA=2TB. By default 1%,5%,20%."),
    ] = None,
    score_from: Annotated[
        str, typer.Option(metavar="TIME|start", help="The end of warm-up: also a date, 7d, or a share of the requests.")
    ] = "25%",
    admission: Annotated[str, typer.Option(metavar="all|second-hit", help="What a full cache stores.")] = "all",
    placement: Annotated[
        list[str] | None, typer.Option(metavar="none,predicted", help="Push copies to sites ahead of demand.")
    ] = None,
    forecaster: Annotated[
        str, typer.Option(metavar="NAME", help="For `predicted`; or a model of `twin forecast views`.")
    ] = "learned",
    object_size: Annotated[str | None, typer.Option(metavar="SIZE", help="Give every object this size.")] = None,
    target_hit: Annotated[
        float | None, typer.Option(metavar="0.9", help="Find the smallest capacity with this byte hit ratio.")
    ] = None,
    curve: Annotated[bool, typer.Option("--curve", help="Try sizes from 0.1% to 100%; by default with lru.")] = False,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=PRICE", help="origin_gb and storage_gb_month: find each site's cheapest size."),
    ] = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="6h", help="Objects expire this long after they are fetched.")
    ] = None,
    purge: Annotated[
        list[str] | None, typer.Option(metavar="TIME", help="All expire then: a date, or 7d into the log.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="site", help="A row for each site.")] = None,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as table, lrb or oracleGeneral, if the file does not tell.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="What names an object: url, path or without=REGEX. By default, no token does."
        ),
    ] = None,
    slice: Annotated[str, typer.Option(metavar="SIZE", help="Files read in ranges are stored in such parts.")] = "1MB",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write cache.csv and report.html here.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Cores to use; by default all.")] = None,
    columns: Columns = None,
    dialect: Dialect = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Replay a request log against cache policies and capacities."""
    from twin.report.cache import bound_text, counts_objects, rows_table, verdict

    with progress_bar("Replaying") as progress:
        rows = twin.cache(
            path,
            policy=policy,
            capacity=capacity,
            score_from=score_from,
            admission=admission,
            placement=placement or "none",
            forecaster=forecaster,
            object_size=object_size,
            target_hit=target_hit,
            curve=curve,
            price=pairs("--price", price),
            ttl=ttl,
            purge=purge or (),
            by=by,
            format=format,
            key=key,
            slice=slice,
            **stated(columns, dialect),
            out=out,
            replace=replace,
            jobs=jobs,
            progress=progress,
        )
    if as_json:
        print_json(rows.to_dicts())
    else:
        in_objects = counts_objects(rows, object_size)
        table = rows_table(rows, in_objects)
        say_answer(verdict(rows, in_objects))
        print_table(table.headers, table.rows, text_columns=(0, 1))
        say(bound_text(rows))
