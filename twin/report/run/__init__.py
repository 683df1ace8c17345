"""The report of a run."""

from simulator.errors import TwinError
from twin.experiment.judging.gates import failures, in_words
from twin.experiment.results.result import Result
from twin.experiment.scenario.schema import Gate
from twin.report.page import Figure, Part, render, render_fragment
from twin.report.run import choices, tables, timelines, viewing
from twin.report.run.standings import Standings
from twin.report.service import fidelity_part
from twin.section import nearest

NOTEBOOK_ROWS = 12


def run_report(result: Result) -> str:
    return result_page(result, result.about["name"], result.answer, run_parts(result))


def run_parts(result: Result) -> list[Part | None]:
    standings = Standings(result)
    return [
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


class RunView:
    """A result as Python shows it."""

    def html(self, result: Result) -> str:
        """The answer and the top of the ranking, without scripts or styles."""
        standings, notes = Standings(result), failed_expectations(result) + result.notes
        return render_fragment(result.answer, result.about["basis"], notes, tables.ranking(standings, NOTEBOOK_ROWS))

    def figures(self, result: Result, condition: str | None) -> dict[str, Figure]:
        """The report's figures under one condition, by caption."""
        parts = [part for part in run_parts(result) if part]
        known = list(dict.fromkeys(name for part in parts for name in part.views))
        if condition is not None and condition not in known:
            advice = nearest(condition, known) if known else "This run has only one."
            raise TwinError(f"There is no condition {condition!r}. {advice}")
        return {figure.title: figure for part in parts for figure in part.views.get(condition or "", part.figures)}
