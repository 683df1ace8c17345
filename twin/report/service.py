"""The report of a fitted service, its fidelity as every run shows it, and the backtest of its networks."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from twin.experiment.judging.assumptions import RESTING
from twin.experiment.judging.metrics import METRICS
from twin.experiment.judging.wording import number
from twin.experiment.scenario.schema import Figure
from twin.report.page import Part, Table, render

ABOUT_FIDELITY = (
    "These are the last views of the log, which did not set the player or the caches. "
    "A verdict that rests on a figure which does not hold is `unknown`."
)
SAID = {
    "holds": "The twin reproduces the log's {}.",
    "missed": "It misses the {}.",
    "unchecked": "The log does not show the {}.",
    "ambiguous": "It has the {}, but {doubt}.",
}
FIGURE_NAMES = {
    "startup_s": "start-up",
    "stall_ratio": "stalls",
    "mean_bitrate_kbps": "bitrate",
    "engagement": "watch time",
    "delivered_gb": "traffic",
    "byte_hit_ratio": "hit ratio",
    "origin_gb": "origin traffic",
}
CHANGES = {"all": "any", "doubled": "at least doubled", "halved": "at least halved"}


def fidelity_rows(table: pl.DataFrame, *, sites: bool = False) -> Table:
    """The whole service's figures, or else each site's."""
    rows = [
        [*[row["site"]] * sites, *_cells(row["metric"], row)]
        for row in table.filter(pl.col("site").is_not_null() == sites).to_dicts()
    ]
    return Table([*["Site"] * sites, "Fidelity", "Logged", "Simulated", ""], rows, name_columns=1 + sites)


def fidelity_part(scenario: Mapping[str, Any]) -> Part | None:
    """Of a scenario that was fitted to a log."""
    rows = [_cells(metric, figure) for metric, figure in (scenario.get("fidelity") or {}).items()]
    table = Table(["Fidelity", "Logged", "Simulated", ""], rows)
    return Part("How well the twin reproduces its log", ABOUT_FIDELITY, table) if rows else None


def headline(table: pl.DataFrame) -> list[str]:
    states: dict[str, list[Any]] = {state: [] for state in SAID}
    for row in table.filter(pl.col("site").is_null()).to_dicts():
        states[_state(row)].append(row)
    sentences = []
    for state, rows in (each for each in states.items() if each[1]):
        *others, last = (FIGURE_NAMES[row["metric"]] for row in rows)
        figures = " and ".join(filter(None, [", ".join(others), last]))
        sentences.append(SAID[state].format(figures, doubt=rows[0].get("doubt")))
    mends = [RESTING[row["metric"]][1] for row in states["missed"][:1]]
    is_whole = not any(states[state] for state in SAID if state != "holds")
    return sentences + ["Verdicts that rest on those are unknown."] * (not is_whole) + [f"{mend}." for mend in mends]


def service_report(answer: list[str], found: dict[str, str], fidelity: pl.DataFrame, notes: list[str]) -> str:
    parts = [
        Part("What the logs hold", table=found_table(found)),
        Part("The whole service", ABOUT_FIDELITY, fidelity_rows(fidelity)),
        Part("Each site", table=fidelity_rows(fidelity, sites=True)),
    ]
    return render(
        "A twin of your service", answer, {}, notes, [part for part in parts if part.table and part.table.rows]
    )


def found_table(found: dict[str, str]) -> Table:
    return Table(["", "Found"], [[name[0].upper() + name[1:], text] for name, text in found.items()], name_columns=2)


def network_table(rows: pl.DataFrame) -> Table:
    cells = [
        [f"{row['model']}{' (default)' * row['default']}", CHANGES[row["change"]], f"{row['downloads']:,}"]
        + ([f"{row['bias']:+.1%}", f"{row['error']:.1%}"] if row["downloads"] else ["", ""])
        for row in rows.to_dicts()
    ]
    return Table(["Model", "Change in size", "Downloads", "Bias", "Error"], cells, name_columns=2)


def network_answer(rows: pl.DataFrame) -> list[str]:
    ours, plain = rows.filter(change="all")["error"]
    return [
        f"A download's time is predicted within {ours:.0%} at the median, from the capacity and RTT of the "
        "earlier ones. "
        f"Plain replay of the last throughput is within {plain:.0%}."
    ]


def network_report(name: str, rows: pl.DataFrame, notes: list[str]) -> str:
    return render(
        "Download times", network_answer(rows), {"log": name}, notes, [Part("Scores", table=network_table(rows))]
    )


def _state(row: Mapping[str, Any]) -> str:
    return Figure(**{name: row[name] for name in Figure.model_fields if name in row}).state


def _cells(metric: str, row: Mapping[str, Any]) -> list[str]:
    values = ("" if row.get(side) is None else number(metric, row[side]) for side in ("logged", "simulated"))
    return [METRICS[metric].label, *values, _state(row)]
