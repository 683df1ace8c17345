import gzip
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from simulator.errors import TwinError
from tests.helpers import pieces_of, table_of
from twin.inputs import parquet, rows, text

SPELLINGS = {"object": "id", "size": "bytes", "time": "timestamp"}
ROWS = "".join(f'{index:03},{index}.5,"two\nlines"\n\n# a comment\n' for index in range(40))
LOG = f"A title\nid,bytes,note\n{ROWS}Zürich,1,\n"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 128)
    monkeypatch.setattr(parquet, "PIECE_ROWS", 2)


def pieces(content, name="log.csv"):
    Path(name).write_bytes(content)
    return pieces_of(Path(name), SPELLINGS)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        *((LOG.encode(encoding), "log.csv") for encoding in ("utf-8-sig", "utf-16")),
        (LOG.replace("\n", "\r\n").encode(), "log.csv"),
        (gzip.compress(LOG.encode()), "log.csv.gz"),
    ],
)
def test_pieces_add_up_to_the_whole(content, name):
    tables, whole = pieces(content, name), table_of(Path(name), SPELLINGS)
    assert len(tables) > 5 and whole.cells("object")[-1] == "Zürich"
    assert pl.concat(table.cells("object") for table in tables).equals(whole.cells("object"))
    assert np.concatenate([table.lines for table in tables]).tolist() == list(range(3, 164, 4))
    assert [note for table in tables for note in table.notes] == list(whole.notes)


def test_an_error_in_a_late_piece_names_its_line():
    with pytest.raises(TwinError, match="line 164: 4 cells, where"):
        pieces(f"{LOG}a,1,2,3\n".encode())


def test_early_rows_settle_the_decimal_mark_and_the_order_of_dates():
    tables = pieces(("id;bytes;time\na;1,5;25/03/2024\n" + "a;1.500;01/04/2024\n" * 30).encode())
    assert [table.numbers("size")[-1] for table in tables][-1] == 1500
    assert [table.times_s("time")[-1] for table in tables][-1] == datetime(2024, 4, 1, tzinfo=UTC).timestamp()


def test_parquet_keeps_its_types_and_names_rows():
    noon = datetime(2024, 3, 25, 12, tzinfo=UTC)
    path = Path("log[1].parquet")
    pl.DataFrame({"ID": [7, 8, None], "bytes": [0.1, 2, None], "timestamp": [noon, noon, None]}).write_parquet(path)
    table = table_of(path, SPELLINGS)
    assert table.cells("object").to_list() == ["7", "8", ""]
    np.testing.assert_array_equal(table.numbers("size", missing_ok=True), [0.1, 2, np.nan])
    np.testing.assert_array_equal(table.times_s("time", missing_ok=True), [noon.timestamp()] * 2 + [np.nan])
    with pytest.raises(TwinError, match="row 3: bytes '' is not a finite number"):
        pieces_of(path, SPELLINGS)[1].numbers("size")
    with pytest.raises(TwinError, match="cannot be read as Parquet"):
        pieces(path.read_bytes()[:-20], "cut.parquet")


@pytest.mark.parametrize(
    "odd",
    ["7,1,a", "007,1,a", "+7,1,a", " 7,1, a ", "7,-1,a", "7,1.5,a", "7,x,a", "07,1", "7,1,a,", "7,1,a,b", "", ",,",
     "# note", '7,"1,5",a', f"{2**63},1,a", "7,1,\u00e9", "7,1e3,a", "7,,a"],
)  # fmt: skip
def test_typed_integers_read_as_their_text_does(odd, monkeypatch):
    plain = "".join(f"{index},{index**3},a\n" for index in range(40))

    def outcome():
        try:
            tables = pieces(f"id,bytes,time\n{plain}{odd}\n{plain}".encode())
            return [
                (
                    each.lines.tolist(),
                    each.amounts("size").tolist(),
                    each.notes,
                    [list(each.cells(name)) for name in each.columns],
                )
                for each in tables
            ]
        except TwinError as error:
            return str(error)

    as_text = outcome()
    monkeypatch.setattr(rows, "LEAST_TO_TYPE", 0)
    assert outcome() == as_text
    assert all(each.columns["size"].dtype == pl.Int64 for each in pieces(f"id,bytes,time\n{plain}".encode()))


def test_a_code_page_that_shows_only_late_must_be_named(monkeypatch):
    with pytest.raises(TwinError, match="TWIN_ENCODING"):
        pieces(LOG.encode("cp1252"))
    monkeypatch.setenv("TWIN_ENCODING", "cp1252")
    assert pieces(LOG.encode("cp1252"))[-1].cells("object")[-1] == "Zürich"


def test_a_late_row_cannot_change_the_dialect():
    *_, last = pieces(("id;bytes\n" + "a;0,5\n" * 40 + "a;0.5\n").encode())
    with pytest.raises(TwinError, match="line 42"):
        last.numbers("size")
