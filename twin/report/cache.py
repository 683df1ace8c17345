"""A replayed log's table, its answer in words, and its miss-ratio curves."""

from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import polars as pl

from simulator.cdn.steadiness import NEARLY_ALL
from twin.experiment.judging.wording import listed
from twin.options import option
from twin.report.page import Figure, Part, Table, axes, label, render
from twin.report.styles import told_apart

BOUND_TEXT = (
    "A miss is fetched from the origin. The bound is the least that any cache could miss without copies (PFOO-L)."
)
BELADY_TEXT = " Belady knows the future but ignores sizes, so it is a bound only where all objects have one size."
APART_TEXT = (
    " If your real capacity was among these, the replay is not like your cache: its TTL, its purges or "
    "its key may differ, and the replay knows no `no-store`."
)
FAR_FROM_LOG = 0.1
MOST_TICKS = 6
MOST_SIZES = 4  # of one policy, that get a sentence
BYTE_UNITS = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")


def bound_text(rows: pl.DataFrame) -> str:
    return BOUND_TEXT + BELADY_TEXT * ("belady" in rows["policy"])


def _name(row: dict[str, Any]) -> str:
    return str(row["policy"]) + (f" + {row['placement']} placement" if row["placement"] != "none" else "")


def _marked_name(row: dict[str, Any]) -> str:
    return _name(row) + " (sees the future)" * bool(row["sees_future"])


def counts_objects(rows: pl.DataFrame, object_size: object) -> bool:
    """Whether a bare capacity does: under `object_size`, or without sizes, where a request is one byte."""
    return object_size is not None or (rows["bytes"] == rows["requests"]).all()


def _capacity(row: dict[str, Any], in_objects: bool) -> str:
    """A capacity as it was given, with its size if that was in percent. Sizes are rounded up, so that they suffice."""
    if row.get("is_cheapest"):
        return "cheapest" + f" ({row['each_cache']})" * ("=" not in row["each_cache"])
    if row["target_hit"] is not None:
        return _size(row["each_cache"], in_objects)
    has_no_sizes = row["bytes"] == row["requests"]
    return str(row["each_cache"]) + (
        f" ({_size(row['capacity'], has_no_sizes)} in all)" if "%" in row["each_cache"] else ""
    )


def _place(row: dict[str, Any], in_objects: bool) -> str:
    return _capacity(row, in_objects) + (f" at {row['site']}" if "site" in row else "")


def _size(amount: str | float, in_objects: bool) -> str:
    if in_objects:
        return f"{float(amount):,.0f} object{'s' * (float(amount) != 1)}"
    size = Context(3, ROUND_CEILING).create_decimal(amount)
    power = max(size.adjusted(), 0) // 3
    return f"{float(size) / 1000**power:g} {BYTE_UNITS[power]}"


def rows_table(rows: pl.DataFrame, in_objects: bool) -> Table:
    """The table of results, with a bound under each capacity. The first two columns are text."""
    pushes = rows["pushed_bytes"].sum() > 0
    headers = ["capacity", "policy", "bytes missed", "of bytes", "requests missed", *["bytes pushed"] * pushes]
    headers += ["cost a month"] * ("cost" in rows)
    lines = []
    for _, group in rows.group_by(*places(rows), maintain_order=True):
        where = _place(group.row(0, named=True), in_objects)
        for row in group.iter_rows(named=True):
            missed = [f"{row['miss_bytes']:,}", f"{row['byte_miss_ratio'] or 0:.2%}", f"{row['miss_ratio'] or 0:.2%}"]
            lines.append([where, _marked_name(row), *missed, *[f"{row['pushed_bytes']:,}"] * pushes])
            lines[-1] += [f"{row['cost']:,.2f}"] if "cost" in rows else []
            where = ""
        if "logged_misses" in rows:
            own = group.row(0, named=True)
            shares = (f"{own[name] or 0:.2%}" for name in ("logged_byte_miss_ratio", "logged_miss_ratio"))
            lines.append(["", "as logged", f"{own['logged_miss_bytes']:,}", *shares])
        least, asked = group["least_miss_bytes"][0], max(group["bytes"][0], 1)
        lines.append(["", "bound", f"{least:,}", f"{least / asked:.2%}"])
    return Table(headers, [line + [""] * (len(headers) - len(line)) for line in lines])


def _is_cold(row: dict[str, Any]) -> bool:
    return bool(row["cold_requests"] > (1 - NEARLY_ALL) * row["requests"])


def verdict(rows: pl.DataFrame, in_objects: bool) -> list[str]:
    """What to choose: the sizes that were asked for, and the best policy at each capacity."""
    swept = rows.filter(pl.col("target_hit").is_null(), ~pl.col("sees_future"), pl.col("requests") > 0)
    swept = swept.filter(~pl.col("is_cheapest")) if "cost" in rows else swept
    found = rows.filter(pl.col("target_hit").is_not_null()).unique(["policy", "placement"], maintain_order=True)
    reaching = [
        f"For a byte hit ratio of {row['target_hit'] * 100:g}%, "
        f"{_name(row)} needs {_capacity(row, in_objects)} in each cache."
        for row in found.iter_rows(named=True)
    ]
    cheapest, policies = _cheapest(rows), _best_policies(swept, in_objects, is_open="cost" not in rows)
    return cheapest + reaching + policies + _against_log(swept)


def _best_policies(swept: pl.DataFrame, in_objects: bool, *, is_open: bool) -> list[str]:
    """With a recommendation, if the choice `is_open`."""
    lines, cold, winners = [], [], []
    has_choice = swept.n_unique(["policy", "placement"]) > 1
    for _, group in swept.group_by(*places(swept), maintain_order=True):
        own = group.with_columns(fetched=pl.col("miss_bytes") + pl.col("pushed_bytes")).to_dicts()
        where = _place(own[0], in_objects)
        if any(map(_is_cold, own)):
            cold.append(where)
        elif has_choice:
            winners.append([_name(row) for row in own if row["fetched"] == own[0]["fetched"]])
            who = f"{winners[-1][0]} fetches" if len(winners[-1]) == 1 else f"{', '.join(winners[-1])} tie for"
            lines.append(f"With {where}, {who} the fewest bytes{_against_lru(own)}.")
        else:
            lines.append(f"With {where}, {_name(own[0])} misses {own[0]['byte_miss_ratio'] or 0:.1%} of the bytes.")
    if winners and is_open:
        always = [name for name in winners[0] if all(name in others for others in winners)]
        choice = (
            f"Choose {'lru' if 'lru' in always else always[0]}." if always else "The best policy depends on the cache."
        )
        lines.insert(0, f"{choice} A replay is exact for this log, and another period may differ.")
    elif len(lines) > MOST_SIZES:  # a curve
        lines = lines[:: -(-len(lines) // MOST_SIZES)]
    if cold:
        asked = "the best policy" if has_choice else "the steady miss ratio"
        lines.append(f"With {listed(cold)}, {asked} is unknown: {_cold_text()}")
    return lines


def _against_lru(rows: list[dict[str, Any]]) -> str:
    """What the first of these rows gains over LRU, and what that costs in requests."""
    best, lru = rows[0], next((row for row in rows if _name(row) == "lru"), rows[0])
    if best["fetched"] == lru["fetched"]:
        return ""
    more = best["misses"] / max(lru["misses"], 1) - 1
    price = f", but misses {more:.1%} more requests" if more > 0 else ""
    return f", {1 - best['fetched'] / lru['fetched']:.1%} fewer than lru{price}"


def _cheapest(rows: pl.DataFrame) -> list[str]:
    if "cost" not in rows:
        return []
    best = rows.filter("is_cheapest").group_by("policy", "placement", "each_cache", "may_be_larger").agg(pl.sum("cost"))
    if not (ranked := best.sort("cost", "policy").to_dicts()):
        return []
    first, *others = ranked
    said = [f"At these prices, choose {_name(first)} with {first['each_cache']}: {first['cost']:,.2f} a month."]
    said += [f"At best, {_name(row)} costs {row['cost']:,.2f}, with {row['each_cache']}." for row in others]
    if unsure := [_name(row) for row in ranked if row["may_be_larger"]]:
        said.append(
            f"A larger cache may cost less for {listed(unsure)}, as the next size was not tried or had not filled."
        )
    return [" ".join(said)]


def _against_log(swept: pl.DataFrame) -> list[str]:
    """The hit ratio of the log's own cache, beside the replay's."""
    if "logged_misses" not in swept or not len(swept):
        return []
    totals = swept.group_by("policy", "placement", "each_cache").agg(pl.sum("requests", "misses", "logged_misses"))
    logged, replayed = (1 - totals[name] / totals["requests"] for name in ("logged_misses", "misses"))
    least, most = (f"{each:.1%}" for each in np.sort(replayed.to_numpy())[[0, -1]])
    sentence = f"The log's own hit ratio is {logged[0]:.1%} of requests, and the replay's is {least}"
    is_apart = (replayed - logged).abs().to_numpy().min() > FAR_FROM_LOG
    return [sentence + f" to {most}" * (most != least) + "." + APART_TEXT * bool(is_apart)]


def replay_report(
    rows: pl.DataFrame, totals: pl.DataFrame, basis: dict[str, str], notes: list[str], in_objects: bool
) -> str:
    """`totals` are the rows summed over sites."""
    figures = [_curves(totals, of, in_objects) for of in ("bytes", "requests")]
    parts = [
        Part("Miss-ratio curves", bound_text(rows), figures=figures),
        Part("Ranked by bytes", table=rows_table(rows, in_objects)),
    ]
    return render("Cache replay", verdict(totals, in_objects), basis, notes, parts)


def places(rows: pl.DataFrame) -> list[str]:
    """The columns within whose values policies are ranked."""
    return [name for name in ("site", "each_cache", "is_cheapest") if name in rows]


def _curves(totals: pl.DataFrame, of: str, in_objects: bool) -> Figure:
    def curve(name: str, points: pl.DataFrame, share: pl.Expr) -> dict[str, Any]:
        x, y = points.sort("capacity").select("capacity", share)
        return {"type": "scatter", "mode": "lines+markers", "name": label(name), "x": [*x], "y": [*y]}

    missed = (pl.col("miss_bytes") + pl.col("pushed_bytes") if of == "bytes" else pl.col("misses")) / pl.col(of)
    variants = totals.partition_by("policy", "placement")
    curves = told_apart(
        curve(_marked_name(own.row(0, named=True)), own, missed) | {"marker": {"size": 9}} for own in variants
    )
    if of == "bytes":
        least = pl.col("least_miss_bytes") / pl.col("bytes")
        style = {"line": {"color": "#000000", "width": 1}, "marker": {"symbol": "circle-open"}}
        curves.append(curve("bound", totals.unique("each_cache"), least) | style)
    tried = totals.unique("capacity", keep="first", maintain_order=True).sort("capacity").to_dicts()
    ticks = tried[:: -(-len(tried) // MOST_TICKS)]
    names = [label(_capacity(row, in_objects)).replace(" (", "<br>").removesuffix(")") for row in ticks]
    title = "Bytes missed or pushed" if of == "bytes" and totals["pushed_bytes"].sum() > 0 else f"{of.title()} missed"
    layout = axes(
        "Capacity of each cache" + ", in objects" * (in_objects and any(name.isdigit() for name in names)),
        f"{title}, share of all {of}",
        xaxis={"type": "log", "tickvals": [row["capacity"] for row in ticks], "ticktext": names},
        yaxis={"tickformat": ".0%", "rangemode": "tozero"},
    )
    return Figure(title, curves, layout | {"height": 400})


def _cold_text() -> str:
    return (
        f"the caches had not filled by the end of warm-up. Give a longer log, a later {option('score_from')} or less "
        f"capacity; {option('score_from', 'start')} scores a cold start."
    )
