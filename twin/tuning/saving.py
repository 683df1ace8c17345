"""The folder of a tuning."""

from twin.experiment.scenario.source import dump_yaml
from twin.saved.folders import Destination, Kind
from twin.tuning.result import Tuning

ABOUT = "tune.json"
WINNER = "winner.yaml"
TUNING = Kind("tuning", ("trials.csv", "confirmation.csv", "report.html", ABOUT, WINNER), "the folder of a tuning")


def save(tuning: Tuning, destination: Destination, fingerprint: str, report: str) -> None:
    about = {key: getattr(tuning, key) for key in ("name", "answer", "notes", "basis", "winner", "values", "traces")}
    files = {
        "trials.csv": tuning.trials,
        "confirmation.csv": tuning.confirmation,
        "report.html": report,
        ABOUT: {"fingerprint": fingerprint} | about,
    }
    for trial, outcome in tuning.confirmation.select("trial", "outcome").unique().rows():
        text = f"# Trial {trial}. On sessions that the search did not see: {outcome}.\n"
        text += dump_yaml(tuning.scenarios[trial])
        if trial == tuning.winner:
            files[WINNER] = text
        if trial != tuning.winner or len(tuning.values) > 1:
            files[f"trial-{trial}.yaml"] = text
    destination.save(files)
    tuning.folder = destination.folder
