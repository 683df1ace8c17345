"""A file's dialect is settled once, reported, and open to override. What may mean two things is refused."""

import json
import re
from datetime import UTC, datetime

import pytest

from simulator.errors import TwinError
from tests.helpers import table_of, write

SPELLINGS = {"object": "id", "size": "bytes", "share": "", "time": "date"}


def read(content, **stated):
    return table_of(write("log.csv", content), SPELLINGS, **stated)


def advice_in(error, flag):
    """Each of the options that a message offers, as a mapping."""
    return [dict([pair.split("=", 1)]) for pair in re.findall(rf"`--{flag} '?([^`']*)'?`", str(error.value))]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        *((f"id{each}size\na{each}1.500\nb{each}2.250\nc{each}120", [1.5, 2.25, 120]) for each in ", |"),
        ("id,bytes\na,1.333\nb,12\nc,2.667", [1.333, 12, 2.667]),
        ('id,size\na,"1,234.5"\nb,"1,500"', [1234.5, 1500]),
        ('id,size\na,"1,5"\nb,"1,500"', [1.5, 1.5]),
        ("id;size\na;1,500\nb;2,250\nc;120", [1.5, 2.25, 120]),
        ("id;size\na;1.234\nb;0.125", [1.234, 0.125]),
        ("id;size\na;1.234\nb;1.234,5", [1234, 1234.5]),
        ("id;size\na;1,234\nb;1,234,567.5", [1234, 1234567.5]),
        ("id;size\na;1 234,5\nb;1,5E+03", [1234.5, 1500]),
        ("id;size;share\na;1.500;0,25", [1500]),
        ("id\tsize\tshare\na\t1.500\t0.25", [1.5]),
        ("id;size\n1.1;1,500\n1.2;2,250", [1.5, 2.25]),  # a name says nothing of numbers
    ],
)
def test_the_decimal_mark_is_the_one_that_the_file_allows(content, expected):
    assert read(content).numbers("size").tolist() == expected


@pytest.mark.parametrize(
    "content", ["id;size\na;950\nb;1.500", "id\tsize\na\t950\nb\t1,500", 'id,size\na,950\nb,"1,500"']
)
def test_decimals_or_thousands_is_asked_and_both_answers_work(content):
    with pytest.raises(TwinError, match=r"line 3: size '1.500' may hold decimals or thousands") as error:
        read(content).numbers("size")
    assert {read(content, dialect=each).numbers("size")[1] for each in advice_in(error, "dialect")} == {1.5, 1500}


def test_in_a_file_of_commas_a_point_is_never_a_thousands_mark():
    with pytest.raises(TwinError, match=r"line 2: size '1,5' is not a finite number.*decimal=comma"):
        read('id,size\na,"1,5"\nb,2.500').numbers("size")


def test_a_dialect_is_reported_in_the_words_that_override_it():
    content = "Export\nid;size;date\na;1,5;25.03.2024\n"
    note = read(content).notes[0]
    assert note == "read with the dialect separator=semicolon, header=2, decimal=comma, dates=day-first"
    assert read(content, dialect=dict(re.findall(r"(\w+)=([\w-]+)", note))).dialect == read(content).dialect
    assert read("id,size,date\na,1.5,2024-03-25\n").notes == ()


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("01/02/2024", ["2024-02-01", "2024-01-02"]),
        ("24-03-05", ["2005-03-24", "2024-03-05"]),
        ("45376", ["2024-03-25"]),
    ],
)
def test_a_date_that_reads_several_ways_is_asked_and_each_answer_works(cell, days):
    with pytest.raises(TwinError, match="line 2") as error:
        read(f"id,date\na,{cell}").times_s("time")
    answers = [read(f"id,date\na,{cell}", dialect=each).times_s("time")[0] for each in advice_in(error, "dialect")]
    assert [f"{datetime.fromtimestamp(each, UTC):%F}" for each in answers] == days


@pytest.mark.parametrize(
    ("content", "dialect"),
    [
        ("time\n2024032512", {}),
        ("time\n2024w12d1 12", {"dates": "%Yw%Wd%u %H"}),
        ("date,time\n20240318,120000", {"dates": "%Y%m%d %H%M%S"}),
    ],
)
def test_dates_in_digits_and_by_pattern(content, dialect):
    moment = datetime.fromtimestamp(read(content, dialect=dialect).times_s("time")[0], UTC)
    assert f"{moment:%a %Y-%m %T}" == "Mon 2024-03 12:00:00"


@pytest.mark.parametrize(
    ("header", "factor"), [("time_min", 60), ("Time (ms)", 1e-3), ("t in hours", 3600), ("when", 1)]
)
def test_the_header_gives_the_unit_of_a_time(header, factor):
    table = read(f"id,{header}\na,30000\nb,45000", columns={"time": header}, dialect={"dates": "day-first"})
    assert table.times_s("time", counts=True).tolist() == [30000 * factor, 45000 * factor]


def test_a_stated_unit_beats_the_headers():
    assert read("id,time_s\na,3", columns={"time_min": "time_s"}).times_s("time").tolist() == [180]


def test_null_words_are_names_but_no_numbers():
    table = read("id,size\nNA,NA\nnone,none\nnull,1\n,-\n")
    assert table.text("object").to_list() == ["NA", "none", "null", None]
    assert table.missing("size").tolist() == [True, True, False, True]


def test_two_lines_that_may_be_the_header_are_asked_about():
    content = "id,My film\nid,size\na,5\n"
    with pytest.raises(TwinError, match="on line 1 or on line 2") as error:
        read(content, required=["object"])
    assert [len(read(content, dialect=each).lines) for each in advice_in(error, "dialect")] == [1, 2]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("header", ["", "no,id,bytes\n"])
def test_columns_are_named_by_number(separator, header):
    table = read(f"{header}1,a,10\n2,size,20\n".replace(",", separator), columns={"object": 2, "size": 3})
    assert (table.cells("object").to_list(), table.numbers("size").tolist()) == (["a", "size"], [10, 20])


def test_a_column_is_left_out_on_request():
    assert "size" not in read("id,size\na,large\n", columns={"size": ""})


def test_nested_fields_are_named_with_dots():
    rows = [{"a": {"b": {"c": "x"}, "n": 1}, "d.e": 5}, {"a": None, "d.e": 6}]
    table = read("\n".join(map(json.dumps, rows)), columns={"object": "a.b.c", "size": "d.e"})
    assert (table.cells("object").to_list(), table.numbers("size").tolist()) == (["x", ""], [5, 6])


@pytest.mark.parametrize("dialect", [{"colour": "red"}, {"decimal": "dot"}, {"header": -1}, {"dates": "soon"}])
def test_a_dialect_that_cannot_be_is_refused(dialect):
    with pytest.raises(TwinError, match=r"A dialect.*Give"):
        read("id\na", dialect=dialect)
