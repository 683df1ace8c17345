"""The folder of a tuning."""

import json
from collections.abc import Iterable
from pathlib import Path

from simulator.errors import TwinError
from twin.damage import DAMAGE
from twin.experiment.scenario.source import dump_yaml
from twin.folders import is_unused, writing
from twin.spreadsheets import spreadsheet_safe
from twin.tuning.result import Tuning

ABOUT = "tune.json"
WINNER = "winner.yaml"
FORMAT = 1


def choose_folder(folders: Iterable[Path], fingerprint: str, *, replace: bool) -> Path:
    """As for a run, the default folder gets a number, and a named one that holds anything else is refused."""
    for folder in folders:
        try:
            saved = json.loads((folder / ABOUT).read_bytes())["fingerprint"]
        except DAMAGE:
            saved = None
        if is_unused(folder) or saved == fingerprint or (saved and replace):
            return folder
    if saved:
        raise TwinError(f"{folder} holds a different tuning. Name another folder, or add --replace.")
    raise TwinError(f"{folder} exists and is not the folder of a tuning. Name a new or empty one.")


def save(tuning: Tuning, folder: Path, fingerprint: str, report: str) -> None:
    about = {key: getattr(tuning, key) for key in ("name", "answer", "notes", "basis", "winner", "values", "traces")}
    texts = {
        "trials.csv": spreadsheet_safe(tuning.trials).write_csv(),
        "confirmation.csv": spreadsheet_safe(tuning.confirmation).write_csv(),
        "report.html": report,
        ABOUT: json.dumps({"format": FORMAT, "fingerprint": fingerprint} | about, indent=2, default=str),
    }
    for trial, outcome in tuning.confirmation.select("trial", "outcome").unique().rows():
        text = f"# Trial {trial}. On sessions that the search did not see: {outcome}.\n"
        text += dump_yaml(tuning.scenarios[trial])
        if trial == tuning.winner:
            texts[WINNER] = text
        if trial != tuning.winner or len(tuning.values) > 1:
            texts[f"trial-{trial}.yaml"] = text
    with writing(folder, [WINNER, "trial-[0-9]*.yaml"]) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
    tuning.folder = folder
