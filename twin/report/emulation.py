"""The report of real playbacks: how well the simulator foresaw them, then the results themselves."""

from typing import Any

from twin.experiment.judging.metrics import METRICS
from twin.experiment.results.result import Result
from twin.options import option
from twin.report.page import Part, Table
from twin.report.run import choices, result_page, tables, timelines, viewing
from twin.report.run.drawing import scale, title
from twin.report.run.standings import Standings

# A header, and the format of a value
MEASURES = {
    "bitrate": ("Bitrate", ".1%"),
    "rung": ("Other rung", ".0%"),
    "stall_s": ("Stalls, s", ".2f"),
    "startup_s": ("Start-up, s", ".2f"),
    "latency_s": ("Latency, s", ".2f"),
}
ABOUT_ERRORS = (
    "Each cell is the simulator's mean error against a real playback, and in brackets the mean difference between "
    "two real playbacks of one session. All are played to the end."
)


def emulation_report(result: Result) -> str:
    standings, emulation = Standings(result), result.about["emulation"]
    overlays = [timelines.example_figure(name, *shown) for name, shown in timelines.examples(result).items()]
    parts = [
        Part("The simulator's error", ABOUT_ERRORS, error_table(emulation["errors"])),
        _ranking(emulation["ranking"]),
        Part(
            "Real and simulated sessions",
            "For each variant, the sessions with the median and the largest error in bitrate, played to the end.",
            figures=overlays,
        ),
        tables.ranking(standings),
        choices.differences(standings),
        viewing.distributions(result, standings),
        tables.every_metric(standings),
    ]
    return result_page(
        result, f"{result.about['name']}, in real players", [*result.answer, *ranking_answer(result)], parts
    )


def error_table(errors: list[dict[str, Any]]) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for row in errors:
        written = MEASURES[row["measure"]][1]
        spread = "" if row["spread"] is None else f" ({row['spread']:{written}})"
        cells.setdefault(row["variant"], {})[row["measure"]] = format(row["error"], written) + spread
    shown = [name for name in MEASURES if any(name in row for row in cells.values())]
    rows = [[variant, *(row.get(name, "") for name in shown)] for variant, row in cells.items()]
    return Table(["Variant", *(MEASURES[name][0] for name in shown)], rows)


def ranking_answer(result: Result) -> list[str]:
    """Whether the simulated ranking held. Nothing, if no variant has a rival."""
    pairs = result.about["emulation"]["ranking"]
    missed = [pair for pair in pairs if not pair["held"]]
    if result.comparison.is_empty():
        return []
    if not pairs:
        return [
            f"The real playbacks separate no two variants, so they do not test the ranking. Raise {option('sample')}."
        ]
    if not missed:
        return [f"The simulated ranking held in every difference that the real playbacks show ({len(pairs)})."]
    first = missed[0]
    return [
        f"The simulated ranking failed in {len(missed)} of the {len(pairs)} differences that the real playbacks show. "
        f"In the real player, {first['better']} beats {first['worse']} on {first['metric']}."
    ]


def _ranking(pairs: list[dict[str, Any]]) -> Part | None:
    rows = [
        [
            f"{pair['better']} over {pair['worse']}",
            title(pair["metric"], "points"),
            *(f"{pair[side] * scale(pair['metric']):+,.2f}" for side in ("real", "simulated")),
            "yes" if pair["held"] else "no",
        ]
        for pair in sorted(pairs, key=lambda pair: (pair["held"], list(METRICS).index(pair["metric"])))
    ]
    text = "Each difference whose 95 % interval in the real player leaves out zero, and the same sessions simulated."
    table = Table(["Variants", "Metric", "Real", "Simulated", "Held"], rows, name_columns=2)
    return Part("Did the ranking hold?", text, table) if rows else None
