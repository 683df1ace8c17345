"""A replayed log's table, its answer in words, and its miss-ratio curves."""

from pathlib import Path
from typing import Any

import polars as pl

from simulator.errors import TwinError
from twin.folders import writing
from twin.report.page import COLOURS, Figure, Part, Table, axes, label, render
from twin.spreadsheets import spreadsheet_safe

ROWS_FILE = "cache.csv"
BOUND_TEXT = (
    "No cache filled on demand can miss less than the bound (PFOO-L), though none may reach it. "
    "Belady's rule knows the future too, but ignores sizes: it is a bound only where they are equal."
)


def check_folder(out: Path, *, replace: bool) -> None:
    if (out / ROWS_FILE).is_file():
        if not replace:
            raise TwinError(f"{out} already holds a replay. Name another folder, or add --replace.")
    elif out.is_file() or (out / "report.html").exists():
        raise TwinError(f"{out} exists and holds something other than a replay. Name a new or empty folder.")


def name_of(row: dict[str, Any]) -> str:
    return str(row["policy"]) + (f" + {row['placement']} placement" if row["placement"] != "none" else "")


def rows_table(rows: pl.DataFrame) -> Table:
    """With a bound under each capacity. The first two columns are text."""
    pushes = rows["pushed_bytes"].sum() > 0
    headers = ["capacity", "policy", "bytes missed", "of bytes", "requests missed", *["bytes pushed"] * pushes]
    lines = []
    for (*site, capacity), group in rows.group_by(*_places(rows), maintain_order=True):
        where = f"{capacity} at {site[0]}" if site else capacity
        for row in group.iter_rows(named=True):
            missed = [f"{row['miss_bytes']:,}", f"{row['byte_miss_ratio'] or 0:.2%}", f"{row['miss_ratio'] or 0:.2%}"]
            name = name_of(row) + (" (sees the future)" if row["sees_future"] else "")
            lines.append([where, name, *missed, *[f"{row['pushed_bytes']:,}"] * pushes])
            where = ""
        least, asked = group["least_miss_bytes"][0], max(group["bytes"][0], 1)
        lines.append(["", "bound", f"{least:,}", f"{least / asked:.2%}", "", *[""] * pushes])
    return Table(headers, lines)


def verdict(rows: pl.DataFrame) -> list[str]:
    lines = []
    swept = rows.filter(pl.col("target_hit").is_null(), ~pl.col("sees_future"), pl.col("requests") > 0)
    for (*site, capacity), group in swept.group_by(*_places(rows), maintain_order=True):
        fetched = group["miss_bytes"] + group["pushed_bytes"]
        best = list(map(name_of, group.filter(fetched == fetched[0]).iter_rows(named=True)))
        if len(group) > 1:
            lru = fetched.filter((group["policy"] == "lru") & (group["placement"] == "none"))
            gain = f", {1 - fetched[0] / lru[0]:.1%} fewer than lru" if len(lru) and lru[0] > fetched[0] else ""
            who = f"{best[0]} fetches" if len(best) == 1 else f"{', '.join(best)} tie for"
            lines.append(f"With {capacity}{f' at {site[0]}' if site else ''}, {who} the fewest bytes{gain}.")
    found = rows.filter(pl.col("target_hit").is_not_null()).unique(["policy", "placement"], maintain_order=True)
    return lines + [
        f"For a byte hit ratio of {row['target_hit'] * 100:g}%, {name_of(row)} needs {row['each_cache']} in each cache."
        for row in found.iter_rows(named=True)
    ]


def save(out: Path, rows: pl.DataFrame, totals: pl.DataFrame, basis: dict[str, str], notes: list[str]) -> None:
    """`totals` are the rows summed over sites."""
    figures = [_curves(totals, "bytes"), _curves(totals, "requests")]
    parts = [Part("Miss-ratio curves", BOUND_TEXT, figures=figures), Part("Ranked by bytes", table=rows_table(rows))]
    with writing(out) as scratch:
        spreadsheet_safe(rows).write_csv(scratch / ROWS_FILE)
        page = render("Cache replay", verdict(totals), basis, notes, parts)
        (scratch / "report.html").write_text(page, encoding="utf-8")


def _places(rows: pl.DataFrame) -> list[str]:
    return [name for name in ("site", "each_cache") if name in rows]


def _curves(totals: pl.DataFrame, of: str) -> Figure:
    def curve(name: str, points: pl.DataFrame, share: pl.Expr, **line: Any) -> dict[str, Any]:
        x, y = points.sort("capacity").select("capacity", share)
        return {"type": "scatter", "mode": "lines+markers", "name": label(name), "x": [*x], "y": [*y], "line": line}

    missed = (pl.col("miss_bytes") + pl.col("pushed_bytes") if of == "bytes" else pl.col("misses")) / pl.col(of)
    curves = []
    for index, (_, group) in enumerate(totals.group_by("policy", "placement", maintain_order=True)):
        row, (lap, colour) = group.row(0, named=True), divmod(index, len(COLOURS))
        dash = "dash" if row["sees_future"] else ("solid", "dashdot")[lap % 2]
        curves.append(curve(name_of(row), group, missed, color=COLOURS[colour], dash=dash))
    if of == "bytes":
        least = pl.col("least_miss_bytes") / pl.col("bytes")
        curves.append(curve("bound", totals.unique("each_cache"), least, color="#000000", dash="dot"))
    layout = axes(
        "capacity of all caches",
        xaxis={"type": "log", "dtick": "D2"},
        yaxis={"tickformat": ".0%", "rangemode": "tozero"},
    )
    title = "Bytes missed or pushed" if of == "bytes" and totals["pushed_bytes"].sum() > 0 else f"{of.title()} missed"
    return Figure(title, curves, layout | {"height": 460})
