"""Titles as the numbers and tokens that every model reads."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from simulator.arrays import Floats, Ints
from simulator.units import DAY_S
from twin.demand.releases.standing import ranked

Mask = NDArray[np.bool_]
FEWEST_USES = 3
MOST_TOKENS = 5000  # of a column
FURTHEST_SD = 4


@dataclass(frozen=True)
class Tokens:
    """One column's words or categories, in the order written."""

    rows: Ints
    ids: Ints
    size: int  # of the vocabulary
    is_text: bool

    def take(self, kept: Mask) -> Self:
        own = kept[self.rows]
        return replace(self, rows=(np.cumsum(kept) - 1)[self.rows[own]], ids=self.ids[own])

    def matrix(self, titles: int, power: float) -> Any:
        """A row a title. Each token weighs the title's count of them to the minus `power`, so 1 gives a mean."""
        weights = np.bincount(self.rows)[self.rows].astype(float) ** -power
        return sparse.csr_matrix((weights, (self.rows, self.ids)), shape=(titles, self.size))


@dataclass(frozen=True)
class Inputs:
    numbers: Floats  # standardised; then a flag for each that is missing
    tokens: list[Tokens]
    sequel: Mask  # the views of an earlier work are known
    day: Floats
    earlier: Floats  # those views, as they stand in `numbers`

    def __len__(self) -> int:
        return len(self.day)

    def take(self, kept: Mask) -> Self:
        tokens = [column.take(kept) for column in self.tokens]
        return type(self)(self.numbers[kept], tokens, self.sequel[kept], self.day[kept], self.earlier[kept])

    def matrix(self, power: float = 0) -> Any:
        """The numbers, and an indicator for each token."""
        blocks = [tokens.matrix(len(self), power) for tokens in self.tokens]
        return sparse.hstack([sparse.csr_matrix(self.numbers), *blocks], format="csr")


@dataclass(frozen=True)
class Encoder:
    kinds: dict[str, str]
    vocabularies: dict[str, list[str]]
    scales: list[list[float]]  # each number's mean, then each one's standard deviation

    @classmethod
    def fit(cls, known: pl.DataFrame, kinds: dict[str, str]) -> Self:
        vocabularies = {}
        for name, kind in kinds.items():
            if kind != "number":
                uses = _split(known[name], kind)["token"].value_counts().filter(pl.col("count") >= FEWEST_USES)
                vocabularies[name] = uses.sort("count", "token", descending=True)["token"][:MOST_TOKENS].to_list()
        numbers = _numbers(known, known, kinds)
        spread = [sd if sd and sd > 1e-9 else np.inf for sd in numbers.std().row(0)]  # a constant teaches nothing
        return cls(kinds, vocabularies, [list(numbers.mean().fill_null(0).row(0)), [min(sd, 1e30) for sd in spread]])

    def encode(self, known: pl.DataFrame, titles: pl.DataFrame) -> Inputs:
        numbers = _numbers(known, titles, self.kinds)
        scaled = ((numbers.to_numpy() - self.scales[0]) / self.scales[1]).clip(-FURTHEST_SD, FURTHEST_SD)
        tokens = []
        for name, words in self.vocabularies.items():
            ids = pl.col("token").cast(pl.Enum(words), strict=False).to_physical()
            found = _split(titles[name], self.kinds[name]).with_columns(ids).drop_nulls().cast(pl.Int64)
            tokens.append(
                Tokens(found["row"].to_numpy(), found["token"].to_numpy(), len(words), self.kinds[name] == "text")
            )
        return Inputs(
            np.hstack([np.nan_to_num(scaled), np.isnan(scaled)]),
            tokens,
            numbers["earlier views"].is_not_null().to_numpy(),
            titles["release"].dt.epoch("s").to_numpy() / DAY_S,
            np.nan_to_num(scaled[:, numbers.columns.index("earlier views")]),
        )


def _split(column: pl.Series, kind: str) -> pl.DataFrame:
    cells = column.cast(pl.String).str.normalize("NFKC").str.to_lowercase()
    # Chinese and Japanese have no spaces, so each of their ideographs is a word.
    parts = cells.str.extract_all(r"\p{Han}|[\w&&\P{Han}]+" if kind == "text" else r"[^|\s](?:[^|]*[^|\s])?")
    return parts.to_frame("token").with_row_index("row").explode("token").drop_nulls()


def _numbers(known: pl.DataFrame, titles: pl.DataFrame, kinds: dict[str, str]) -> pl.DataFrame:
    release = pl.col("release").dt
    columns = {"release day": release.epoch("d"), "release month": release.month(), "week day": release.weekday()}
    for name, kind in kinds.items():
        column = pl.nth(titles.columns.index(name))
        if kind == "number":
            columns[name] = column.cast(pl.Float64, strict=False).arcsinh()  # a logarithm that allows any sign
        elif kind == "list":
            columns[name] = (column.cast(pl.String).str.count_matches(r"\|") + 1).log()
    own = titles.select(column.alias(name) for name, column in columns.items())
    return own.hstack(earlier_works(known, titles)).cast(pl.Float64).fill_nan(None)


def earlier_works(known: pl.DataFrame, titles: pl.DataFrame) -> pl.DataFrame:
    """What is known of the works of each title's series that were released before it."""
    keys = pl.col("series").cast(pl.String), pl.col("release").dt.epoch("s")
    so_far = pl.col("standing").cum_count().over("series")
    works = (
        known.select(*keys, pl.col("views").cast(pl.Float64), standing=ranked(known)["standing"])
        .drop_nulls("series")
        .sort("release", "views")
        .with_columns(works=so_far, mean=pl.col("standing").cum_sum().over("series") / so_far, then="release")
    )
    stated = pl.col("related_views") if "related_views" in titles else pl.lit(None)
    joined = (
        titles.select(*keys, stated=stated.cast(pl.Float64))
        .with_row_index()
        .sort("release")
        .join_asof(works, on="release", by="series", allow_exact_matches=False, check_sortedness=False)
        .sort("index")
    )
    return joined.select(
        pl.coalesce("stated", "views").log1p().alias("earlier views"),
        pl.col("standing").alias("earlier standing"),
        pl.col("mean").alias("series standing"),
        pl.col("works").log().alias("earlier works"),
        (pl.col("release") - pl.col("then")).log().alias("series gap"),
    )
