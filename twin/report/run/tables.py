"""The tables of a run's report."""

from collections.abc import Sequence
from statistics import median

import polars as pl

from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.wording import MEANINGS, change, number
from twin.experiment.results.result import Result
from twin.report.page import Part, Table
from twin.report.run.standings import Entry, Standings

MOST_ROWS = 1000
OPERATORS = ("startup_p95_s", "exits_before_start", "sessions_with_stall")


def difference(entry: Entry, metric: str) -> str:
    return change(entry.against[metric]) if metric in entry.against else ""


def difference_header(metric: str) -> str:
    return f"Difference{', points' * METRICS[metric].is_share} (95 %)"


def baseline_name(standings: Standings) -> str:
    if len(standings.comparison_groups) > 1:
        return "the baseline under the same conditions"
    return next(entry.name for entry in standings.entries if entry.is_baseline)


def ranking(standings: Standings, most_rows: int = MOST_ROWS) -> Part:
    entries = standings.top(most_rows)
    names = [("Variant", [standings.choice(entry) for entry in entries])]
    if standings.condition_keys:
        names.insert(0, ("Condition", [entry.named(standings.condition_keys) for entry in entries]))
    cells = []
    for metric in standings.headline:
        cells.append((standings.label(metric), [number(metric, entry.values[metric]) for entry in entries]))
        if standings.is_compared and metric in standings.answered:
            cells.append((difference_header(metric), [difference(entry, metric) for entry in entries]))
            cells.append(("Verdict", [_verdict(entry, metric) for entry in entries]))
    headers, values = zip(*names, *cells, strict=True)
    text = f"In order of {MEANINGS[standings.answered[0]][0]}."
    if standings.is_compared:
        text += f" Differences are against {baseline_name(standings)}."
    rows = [list(row) for row in zip(*values, strict=True)]
    text += _pairing(standings) + _left_out(standings, entries)
    verdicts = (entry.verdict(metric) for entry in entries for metric in standings.answered)
    table = Table(list(headers), rows, len(names), standings.terms(standings.headline, verdicts))
    return Part("Ranking", text.strip(), table)


def devices(
    result: Result, standings: Standings, most_rows: int = MOST_ROWS, also: Sequence[str] = OPERATORS
) -> list[Part]:
    """For each metric of the answer, and `also` for others, a table of each device's value under the best variants."""
    if result.devices is None:
        return []
    names = [entry.name for entry in standings.top(max(most_rows // result.devices["device"].n_unique(), 2))]
    parts = []
    for metric in dict.fromkeys([*standings.answered, *also]):
        found = result.devices.filter(pl.col("variant").is_in(names), metric=metric).to_dicts()
        rows = [
            [row["device"], row["variant"], number(metric, row["value"])]
            + ([change(row), row["verdict"]] if row["baseline"] else ["", "baseline"])
            for row in found
        ]
        headers = ["Device", "Variant", METRICS[metric].label, difference_header(metric), "Verdict"]
        shown = slice(None if standings.is_compared else 3)
        if rows:
            meanings = standings.terms([metric], (row[-1] for row in rows if standings.is_compared))
            table = Table(headers[shown], [row[shown] for row in rows], 2, meanings)
            parts.append(Part(f"{METRICS[metric].label}, by device", table=table))
    return parts


def providers(result: Result, standings: Standings, most_variants: int = MOST_ROWS // 10) -> Part | None:
    if result.providers is None:
        return None
    rows = result.providers.filter(pl.col("variant").is_in([entry.name for entry in standings.top(most_variants)]))
    headers = ["Variant", "Provider", "Delivered, GB", "Origin, GB", "To viewers p95, Mbit/s", standings.label("cost")]
    cells = [[*row[:2], *(number("cost", value) for value in row[2:])] for row in rows.iter_rows()]
    return Part("Providers", table=Table(headers, cells, 2, standings.terms(["cost"])))


def methods(standings: Standings) -> Part | None:
    if len(standings.methods) < 2:
        return None
    metric, headers = standings.answered[0], ["Condition", "Variant"]
    for method in standings.methods:
        headers += [f"{METRICS[metric].label} by {method}", difference_header(metric), "Verdict"]
    rows = []
    for condition, choices in standings.side_by_side().items():
        for entries in choices:
            rows.append([condition or "all", standings.choice(entries[0])])
            for entry in entries:
                rows[-1] += [number(metric, entry.values[metric]), difference(entry, metric), entry.verdict(metric)]
    text = "Each viewer model has its own level, so compare their differences and verdicts."
    return Part("Viewer models, side by side", text, Table(headers, rows[:MOST_ROWS], 2))


def every_metric(standings: Standings) -> Part:
    entries, metrics = standings.top(MOST_ROWS), standings.metrics
    rows = [
        [entry.name, f"{entry.values['sessions']:,}", *(number(name, entry.values[name]) for name in metrics)]
        for entry in entries
    ]
    headers = ["Variant", "Sessions", *map(standings.label, metrics)]
    text = "Traffic and cost are for one replication, after warm-up. Each value's interval is in summary.csv."
    return Part("Every metric", text + _left_out(standings, entries), Table(headers, rows, 1, standings.terms(metrics)))


def ladders(result: Result) -> Part | None:
    if not (rungs := result.about.get("ladders")):
        return None
    headers = ["Variants", "File", "Codec", "Resolution", "Rung", "Bitrate, kbit/s", "VMAF", "Picture, kbit/s"]
    rows = [
        [
            *(rung[key] or "" for key in ("variants", "file", "codec", "resolution")),
            str(rung["rung"]),
            f"{rung['bitrate_kbps']:,.0f}",
            number("vmaf", rung["vmaf"]),
            f"{rung['picture_kbps']:,.0f}",
        ]
        for rung in rungs[:MOST_ROWS]
    ]
    text = "Viewers and QoE judge the picture: the bitrate at which typical H.264 video looks the same."
    return Part("Ladders", text, Table(headers, rows, 4))


def _verdict(entry: Entry, metric: str) -> str:
    needs = entry.needs(metric)
    return entry.verdict(metric) + (f"\nneeds ~{needs}" if needs else "")


def _pairing(standings: Standings) -> str:
    gains = [
        gain for entry in standings.entries if (gain := entry.against.get(standings.benefit, {}).get("pairing_gain"))
    ]
    if not gains or not 1.5 <= (gain := median(gains)) < 1e6:
        return ""
    unit = "replications" if "origin_gb" in standings.metrics else "sessions"  # with a CDN, sessions share caches
    return (
        " All variants met the same sessions. "
        f"Without that pairing, a trial would need about {float(f'{gain:.2g}'):,g} times the {unit}."
    )


def _left_out(standings: Standings, shown: list[Entry]) -> str:
    total = len(standings.entries)
    return f" These are {len(shown):,} of {total:,} variants; the summary has them all." if len(shown) < total else ""
