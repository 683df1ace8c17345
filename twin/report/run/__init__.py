"""The report of a run."""

from twin.experiment.results.result import Result
from twin.report.page import Part, render, render_fragment
from twin.report.run import choices, tables, timelines, viewing
from twin.report.run.standings import Standings

NOTEBOOK_ROWS = 12


def run_report(result: Result) -> str:
    standings = Standings(result)
    parts = [
        tables.ranking(standings),
        tables.methods(standings),
        choices.differences(standings),
        choices.trade_off(standings),
        choices.heat_maps(standings),
        viewing.distributions(result, standings),
        viewing.breakdowns(result, standings),
        timelines.load(result, standings),
        timelines.sessions(result, standings),
        tables.every_metric(standings),
    ]
    return result_page(result, result.about["name"], result.answer, parts)


def result_page(result: Result, title: str, answer: list[str], parts: list[Part | None]) -> str:
    notes = failed_expectations(result) + result.notes
    return render(title, answer, result.about["basis"], notes, [part for part in parts if part])


def failed_expectations(result: Result) -> list[str]:
    return [f"Expectation failed for {failure}" for failure in result.failures]


def notebook_html(result: Result) -> str:
    """The answer and the top of the ranking, without scripts or styles."""
    ranking = tables.ranking(Standings(result), NOTEBOOK_ROWS)
    return render_fragment(result.answer, result.about["basis"], failed_expectations(result) + result.notes, ranking)
