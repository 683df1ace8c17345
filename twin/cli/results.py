"""A run's result in the terminal."""

import re
import shutil
import sys

import typer
from rich.cells import cell_len

from twin.cli.output import WIDTH, Cell, complain, print_table, say, say_answer, say_basis, say_terms
from twin.experiment.judging.metrics import METRICS, PICTURE
from twin.experiment.judging.wording import number
from twin.experiment.results.result import Result
from twin.report.run import failed_expectations, met_expectations
from twin.report.run.standings import Entry, Standings
from twin.report.run.tables import OPERATORS, baseline_name, devices, difference, difference_header, providers
from twin.report.service import fidelity_part

STYLES = {"better": "bold green", "worse": "bold red", "trade-off": "yellow", "unknown": "dim"}
DETAILS = ("startup_s", "stall_ratio", "mean_bitrate_kbps", "switches_per_minute", "qoe_lin")
TROUBLES = ("failed_sessions", "edge_load")  # shown where any variant has some
EXTRAS = ("seek_wait_s", "vmaf", "latency_s", "fairness", "byte_hit_ratio")
MOST_ROWS = 12
MOST_PARAGRAPHS = 5
NAME_WIDTH = 40  # longer names take several lines
GAP = 2  # between columns
Column = tuple[str, list[Cell]]


def print_result(result: Result) -> None:
    standings = Standings(result)
    say_answer(result.answer[:MOST_PARAGRAPHS] + ["The report has more."] * (len(result.answer) > MOST_PARAGRAPHS))
    say_basis(result.about["basis"])
    print()
    if (fidelity := fidelity_part(result.scenario)) and fidelity.table:
        print_table(fidelity.table.headers, fidelity.table.rows, text_columns=(0, 3))
    if len(standings.methods) > 1 and len(standings.entries) > MOST_ROWS:
        shown, metrics = _print_methods(standings), standings.answered[:1]
    else:
        shown, metrics = _print_ranking(standings, "devices" in result.tables)
    for table in (part.table for part in devices(result, standings, 2 * MOST_ROWS, also=()) if part.table):
        print_table(table.headers, table.rows, text_columns=(0, 1, 4))
    if (part := providers(result, standings, MOST_ROWS)) and part.table:
        print_table(part.table.headers, part.table.rows, text_columns=(0, 1))
        metrics.append("cost")
    if standings.is_compared:
        say(f"Differences are against {baseline_name(standings)}.")
    if len(shown) < len(standings.entries):
        say(f"These are {len(shown)} of {len(standings.entries):,} variants, from the top. The report has more.")
    say_terms(standings.terms(metrics, (entry.verdict(metric) for entry in shown for metric in standings.answered)))


def conclude(result: Result) -> None:
    """Says where it is saved and how each expectation fared, and exits with status 1 if one failed."""
    complain(f"Results are in {result.folder}; open report.html there.")
    for line in met_expectations(result) + failed_expectations(result):
        complain(line)
    if result.failures:
        raise typer.Exit(1)


def _print_ranking(standings: Standings, has_devices: bool) -> tuple[list[Entry], list[str]]:
    """Returns the entries and the metrics that it showed."""
    entries, headline = standings.top(MOST_ROWS), standings.answered
    names = [entry.name for entry in entries]
    listed = (*DETAILS, *[PICTURE] * standings.has_picture, *EXTRAS, *(OPERATORS if has_devices else ()))
    listed += tuple(name for name in TROUBLES if any(entry.values.get(name) for entry in entries))
    details = [name for name in listed if name in standings.metrics and name not in headline]
    shown = details if standings.is_compared else headline + details
    for metric in headline if standings.is_compared else []:
        columns: list[Column] = [
            _values(standings.label(metric), entries, metric),
            (difference_header(metric), [difference(entry, metric) for entry in entries]),
            _verdicts(entries, metric),
        ]
        needs: list[Cell] = [entry.needs(metric) for entry in entries]
        if any(needs) and len(entries) == len(standings.entries):  # a large sweep's names need the room
            columns.append(("Needs about", needs))
        _print_fitted(names, [columns])
    _print_fitted(names, [[_values(standings.label(name).replace(" ", "\n", 1), entries, name)] for name in shown])
    return entries, headline + details


def _print_methods(standings: Standings) -> list[Entry]:
    conditions, metric = list(standings.side_by_side().items())[:MOST_ROWS], standings.answered[0]
    each = max(1, 3 * MOST_ROWS // 2 // len(conditions))
    rows = [(condition, entries) for condition, choices in conditions for entries in choices[:each]]
    blocks = []
    for index, method in enumerate(standings.methods):
        entries = [row[index] for _, row in rows]
        changes: list[Cell] = [difference(entry, metric).partition(" (")[0] for entry in entries]
        values = _values(f"{method}\n{METRICS[metric].label}", entries, metric)
        blocks.append([values, ("Change", changes), _verdicts(entries, metric)])
    _print_fitted([f"{condition}/{standings.choice(row[0])}".lstrip("/") for condition, row in rows], blocks)
    return [entry for _, row in rows for entry in row]


def _values(header: str, entries: list[Entry], metric: str) -> Column:
    return header, [number(metric, entry.values[metric]) for entry in entries]


def _verdicts(entries: list[Entry], metric: str) -> Column:
    return "Verdict", [(verdict, STYLES.get(verdict, "")) for verdict in (entry.verdict(metric) for entry in entries)]


def _print_fitted(names: list[str], blocks: list[list[Column]]) -> None:
    """Names wrap, and blocks of columns that still do not fit go to another table, so that no cell is squeezed."""
    width = min(shutil.get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else WIDTH
    sizes = [sum(GAP + _width([header, *cells]) for header, cells in block) for block in blocks]
    wrapped: list[Cell] = [_wrapped(name, max(12, min(NAME_WIDTH, width - max(sizes)))) for name in names]
    tables: list[list[Column]] = []
    room = 0
    for block, size in zip(blocks, sizes, strict=True):
        if size > room:
            tables.append([("Variant", wrapped)])
            room = width - _width(["Variant", *wrapped])
        tables[-1] += block
        room -= size
    for table in tables:
        headers, columns = zip(*table, strict=True)
        words = [index for index, header in enumerate(headers) if header in ("Variant", "Verdict")]
        print_table(headers, zip(*columns, strict=True), text_columns=words)


def _width(cells: list[Cell]) -> int:
    texts = (cell if isinstance(cell, str) else cell[0] for cell in cells)
    return max(cell_len(line) for text in texts for line in text.split("\n"))


def _wrapped(name: str, width: int) -> str:
    """Lines end after a slash if they can, else after other punctuation. A word too long for one is cut short."""
    lines = [""]
    for part in re.split(r"(?<=/)", name):
        for word in [part] if cell_len(part) <= width else re.split(r"(?<=[ +=(_-])", part):
            while cell_len(word) > width:
                word = word[:-2] + "…"
            if cell_len(lines[-1] + word) > width:
                lines.append("")
            lines[-1] += word
    return "\n".join(lines)
