"""With several conditions, each statement says which it holds for."""

import polars as pl
import pytest

import twin
from tests.helpers import write_trace

SMALL = {"sessions": 20, "video": {"duration_s": 10}, "viewers": {"model": "none"}}
NETWORKS = {"mobile": {"traces": "3g"}, "home": {"traces": "trace.csv"}, "office": {"traces": "trace.csv", "scale": 2}}
TWIN_RULES = {"one": {"name": "fixed", "rung": 1}, "same": {"name": "fixed", "rung": 1}}


@pytest.fixture(autouse=True)
def trace(in_scratch_folder):
    write_trace([(5, 2000, 20)])


def test_the_basis_names_only_the_keys_that_it_depends_on():
    sweep = {"player.abr": ["bola", "bba"], "network": NETWORKS, "viewers.model": ["none", "population"]}
    result = twin.run(SMALL | {"sweep": sweep})
    played = result.sessions.filter(pl.col("variant").str.contains("mobile"))["trace"].n_unique()
    assert result.about["basis"] == {
        "traces": f"{played} of 200 synthetic [mobile] or 1 from files [home and office]",
        "video": "synthetic segment sizes",
        "viewers": "none, so everyone watches to the end [model=none] "
        "or the built-in synthetic population (preset clips), a demonstration [population]",
    }


def test_a_basis_that_only_some_variants_have_is_theirs():
    demands = {"independent": None, "clocked": {"days": 0.1, "videos": 5, "views_per_day": 100}}
    result = twin.run(SMALL | {"sessions": None, "sweep": {"demand": demands}})
    assert result.about["basis"]["demand"] == "synthetic [clocked]"


def test_notes_and_answers_without_a_winner_name_their_condition():
    result = twin.run(SMALL | {"sweep": {"network": NETWORKS, "player.abr": TWIN_RULES}})
    assert result.notes == ["There is one trace, so the intervals hold for that trace alone. [home and office]"]
    assert [text.partition(":")[0] for text in result.answer[1:]] == [f"Under {name}" for name in NETWORKS]
    assert all("It ties with" in text for text in result.answer[1:])


@pytest.mark.parametrize(("sizes_s", "is_told"), [([18, 17], True), ([18, 25], False)])
def test_a_buffer_that_takes_the_top_rungs_with_it_is_told(sizes_s, is_told):
    notes = twin.run({"sessions": 20, "sweep": {"player.buffer_s": sizes_s}}).notes
    assert any("also lowers the buffer at the top rung, from 30 s" in note for note in notes) == is_told
