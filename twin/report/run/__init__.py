"""The report of a run."""

from twin.experiment.judging.gates import failures, in_words
from twin.experiment.results.result import Result
from twin.experiment.scenario.schema import Gate
from twin.report.page import Part, render, render_fragment
from twin.report.run import choices, tables, timelines, viewing
from twin.report.run.standings import Standings
from twin.report.service import fidelity_part

NOTEBOOK_ROWS = 12


def run_report(result: Result) -> str:
    standings = Standings(result)
    parts = [
        tables.ranking(standings),
        tables.methods(standings),
        fidelity_part(result.scenario),
        *tables.devices(result, standings),
        tables.providers(result, standings),
        choices.differences(standings),
        choices.trade_off(standings),
        choices.heat_maps(standings),
        viewing.distributions(result, standings),
        viewing.breakdowns(result, standings),
        timelines.load(result, standings),
        timelines.sessions(result, standings),
        tables.ladders(result),
        tables.every_metric(standings),
    ]
    return result_page(result, result.about["name"], result.answer, parts)


def result_page(result: Result, title: str, answer: list[str], parts: list[Part | None]) -> str:
    notes = failed_expectations(result) + met_expectations(result) + result.notes
    return render(title, answer, result.about["basis"], notes, [part for part in parts if part])


def failed_expectations(result: Result) -> list[str]:
    return [f"Expectation failed for {failure}" for failure in result.failures]


def met_expectations(result: Result) -> list[str]:
    gates = {metric: Gate(**gate) for metric, gate in result.scenario.get("expect", {}).items()}
    rows = result.comparison.filter(result.comparison["baseline"].is_in(result.about["baselines"]))
    return [
        f"Expectation met: {in_words(metric, gate)}"
        for metric, gate in gates.items()
        if not failures({metric: gate}, result.variants, rows)
    ]


def notebook_html(result: Result) -> str:
    """The answer and the top of the ranking, without scripts or styles."""
    standings, notes = Standings(result), failed_expectations(result) + result.notes
    return render_fragment(result.answer, result.about["basis"], notes, tables.ranking(standings, NOTEBOOK_ROWS))
