"""Names from users' files stay text, in the terminal and in every file that a command writes."""

import csv
import json
import logging
import re
import sys
from pathlib import Path

import polars as pl
import pytest

import twin
from tests.helpers import write, write_trace
from twin.cli import main
from twin.cli.output import plain
from twin.engagement.population import Population
from twin.experiment.world.trial import log_population
from twin.inputs.logs.export import write_bitmovin
from twin.inputs.logs.log import Batch
from twin.saved.spreadsheets import spreadsheet_safe

# A formula, a tag, an escape sequence, a reversal, rich's markup and a path. File names take the part before a slash.
NAME = "=evil<img src=x>\x1b[2J\u202e[red][/x]</script>/../../../evil"
FILE = NAME.partition("[/")[0]
LOG = logging.getLogger("twin")


def renamed(models, kind, column, old):
    rows = pl.read_csv(models / f"synthetic-{kind}.csv", infer_schema=False)
    rows.with_columns(pl.col(column).str.replace(old, NAME)).write_csv(f"{FILE}.csv")
    return f"{FILE}.csv"


def scenario(**keys):
    traces = [str(write_trace([(5, 900 * n, 20), (5, 300, 20)], f"{FILE}{n}.csv")) for n in (1, 2, 3, 4)]
    small = {"sessions": 8, "video": {"duration_s": 10}, "network": {"traces": traces}}
    return str(write(f"{FILE}.yaml", json.dumps(small | keys)))


def swept():
    return scenario(sweep={"player": {NAME: {"abr": "bola"}, "other": {"abr": "throughput"}}})


def tuned():
    return scenario(tune={"trials": 2, "ranges": {"player.buffer_s": {"min": 10, "max": 20}}})


def requests():
    rows = [(60 * n, f"{NAME}{n % 3}", 100, NAME if n % 2 else "west") for n in range(40)]
    pl.DataFrame(rows, ["time", "object", "size", "site"], orient="row").write_csv(f"{FILE}.csv")
    return f"{FILE}.csv"


COMMANDS = {
    "run": lambda _: [swept()],
    "check": lambda _: [swept()],
    "tune": lambda _: [tuned()],
    "traces": lambda _: [str(write_trace([(1, 900, 20)], f"{FILE}.csv"))],
    "cache": lambda _: [requests(), "--policy", "lru", "--out", "results/cache"],
    "fit uploads": lambda models: [renamed(models, "uploads", "tags", ".*cats.*"), "--out", "results/model"],
    "forecast uploads": lambda models: [renamed(models, "uploads", "tags", ".*cats.*"), "--model", "poisson"],
    "fit views": lambda models: [renamed(models, "views", "video", "v"), "--model", "grey", "--out", "results/model"],
    "forecast views": lambda models: [renamed(models, "views", "video", "v"), "--model", "last-value"],
    "forecast releases": lambda models: [renamed(models, "releases", "title", "tale")],
    "fit engagement": lambda models: [renamed(models, "engagement", "viewer", "^"), "--out", "results/model"],
}


def assert_no_formula(path):
    with path.open(encoding="utf-8", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.lstrip().startswith("=")], path


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_names_as_text(command, models, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["twin", *command.split(), *COMMANDS[command](models)])
    for setting in ("handlers", "propagate", "level"):  # `main` changes them
        monkeypatch.setattr(LOG, setting, getattr(LOG, setting))
    given = set(Path().iterdir())
    with pytest.raises(SystemExit) as stopped:
        main()
    printed = "".join(capsys.readouterr())
    assert not stopped.value.code, printed
    assert not re.search("[\x1b\u202e]", printed)
    assert set(Path().iterdir()) - given <= {Path("results")}
    pages = [path.read_text(encoding="utf-8") for path in Path("results").rglob("*.html")]
    assert "evil" in "".join([printed, *pages])
    for page in pages:
        assert "<img src=x" not in page
        for figure in re.findall(r'<script type="application/json">(.*?)</script>', page, re.DOTALL):
            assert "<img" not in str(json.loads(figure))  # Plotly would read the tag
    for path in Path("results").rglob("*.csv"):
        assert_no_formula(path)


def test_a_saved_name_comes_back_as_it_was():
    assert twin.load(twin.run(swept()).folder).summary["player"].to_list() == [NAME, "other"]


def test_a_name_guarded_in_its_middle_comes_back_too():
    result = twin.run(
        {"sessions": 8, "viewers": {"model": "none"}, "sweep": {"player": {"a;=1": {}, "b": {}}}}, out="out"
    )
    assert twin.load(result.folder).summary["player"].to_list() == ["a;=1", "b"]


def test_an_exported_log_holds_no_formula():
    views, events = next(log_population(Population(logged_sessions=2), 2, [{}]).batches())
    write_bitmovin([Batch(views.with_columns(viewer=pl.lit(NAME)), events)], "export.csv")
    assert_no_formula(Path("export.csv"))


@pytest.mark.parametrize("name", ["=1", "+1", "-1", "@a", "\t1", "\r1", "\n1", " =1", "'a"])
def test_every_kind_of_text_column_is_guarded_and_numbers_are_not(name):
    schema = {"text": pl.String, "category": pl.Categorical, "choice": pl.Enum([name]), "number": pl.Int64}
    frame = pl.DataFrame([(name, name, name, -1)], schema, orient="row")
    assert spreadsheet_safe(frame).row(0) == (*[f"'{name}"] * 3, -1)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a;=1", "a;'=1"),
        ('a; "@b;-1', "a;' \"@b;'-1"),
        ("a\t+1\n=2", "a\t'+1\n'=2"),
        ("\t=1", "'\t'=1"),
        ("a;'b", "a;''b"),
        ("a;b=1-2", "a;b=1-2"),
    ],
)
def test_a_name_is_guarded_wherever_a_spreadsheet_may_split_it(name, written):
    guarded = spreadsheet_safe(pl.DataFrame({"name": [name]}))
    assert guarded.item() == written


def test_a_file_name_that_is_not_utf_8_can_be_printed():
    assert plain("caf\udce9.csv").encode() == b"caf?.csv"
