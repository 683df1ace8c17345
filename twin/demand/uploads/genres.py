"""Genres: the connected components of the pruned tag graph or, where one swallows the rest, its communities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from simulator.arrays import Floats, Ints
from twin.demand.uploads.communities import communities

UNTAGGED, OTHER, ALL = "untagged", "other", "all"
METHODS = ("auto", "first-tag", "none")
THRESHOLDS = [step * 10**power for power in range(5) for step in (1, 2, 5)]
MOST_GENRES, SHOWN_TAGS = 40, 5
MOST_TAGS = 2000  # the commonest, among which communities are sought
# The graph divides the uploads if its genres hold this share of the tagged ones, and those beside the largest this.
COVERED, BESIDE_LARGEST = 0.8, 0.2
TAG_SCHEMA = {"tag": pl.String, "genre": pl.String}


@dataclass(frozen=True)
class Genres:
    names: tuple[str, ...]  # largest first
    linked: pl.DataFrame  # `tag` and `genre`, for the tags in a component
    method: str  # in words

    def main_tags(self) -> pl.DataFrame:
        """Each `genre` of linked tags, and its commonest `tags`."""
        return self.linked.group_by("genre").agg(tags=pl.col("tag").head(SHOWN_TAGS).str.join(", "))

    def of(self, tags: pl.Series) -> pl.Series:
        """Each upload's index in `names`; null if it fits none."""
        rest = next((self.names.index(name) for name in (OTHER, ALL) if name in self.names), None)
        index = {name: place for place, name in enumerate(self.names)}
        return _labels(tags, self.linked).replace_strict(index, default=rest, return_dtype=pl.Int64)


def find_genres(tags: pl.Series, method: str = "auto", threshold: int | None = None) -> Genres:
    """The genres of uploads with these lists of `tags`. Tags are linked if they share `threshold` uploads."""
    unlinked = pl.DataFrame(schema=TAG_SCHEMA)
    tagged = tags.filter(tags.list.len() > 0)
    if method == "none" or tagged.is_empty():
        return Genres((ALL,), unlinked, "one for all uploads")
    fewest = int(np.clip(len(tags) // 50, 10, 300))
    if method == "first-tag":
        return _named(tags, unlinked, fewest, "by first tag")
    graph = _TagGraph(tagged)
    for weight, linked in graph.components([threshold] if threshold else THRESHOLDS):
        shares = _shares(tagged, linked, fewest)
        if threshold or (shares.sum() >= COVERED and shares[1:].sum() >= BESIDE_LARGEST):
            return _named(tags, linked, fewest, f"groups of tags that share {weight} or more uploads")
    if len(_shares(tagged, linked := graph.communities(), fewest)) > 1:
        return _named(tags, linked, fewest, "communities of tags that are used together")
    return _named(tags, unlinked, fewest, "by first tag, as tags that are used together do not divide the uploads")


def _shares(tags: pl.Series, linked: pl.DataFrame, fewest: int) -> Floats:
    """Of the uploads, in each group of linked tags that has enough; the largest first."""
    sizes = _sizes(_labels(tags, linked)).filter(pl.col("genre").is_in(linked["genre"].implode()))["uploads"]
    return (sizes.filter(sizes >= fewest) / len(tags)).to_numpy()


def _named(tags: pl.Series, linked: pl.DataFrame, fewest: int, method: str) -> Genres:
    sizes = _sizes(_labels(tags, linked))
    names = sizes.filter(pl.col("uploads") >= fewest, pl.col("genre") != OTHER)["genre"].head(MOST_GENRES).to_list()
    return Genres((*names, OTHER) if len(names) < len(sizes) else tuple(names), linked, method)


def _sizes(labels: pl.Series) -> pl.DataFrame:
    return labels.alias("genre").value_counts(name="uploads").sort("uploads", "genre", descending=[True, False])


def _labels(tags: pl.Series, linked: pl.DataFrame) -> pl.Series:
    """Each upload's genre: the one that most of its tags are in, or else its first tag. The earlier wins a draw."""
    labels = tags.list.first()
    if len(linked):
        uses = tags.alias("tag").to_frame().with_row_index("upload").explode("tag").with_row_index("place")
        votes = uses.join(linked, "tag").group_by("upload", "genre").agg(pl.len(), pl.min("place"))
        winners = votes.sort("len", "place", descending=[True, False]).unique("upload", keep="first").sort("upload")
        labels = labels.scatter(winners["upload"], winners["genre"])
    return labels.fill_null(UNTAGGED).replace(ALL, OTHER)  # `all` names the sum of the genres


class _TagGraph:
    """Tags, the commonest first, joined by the uploads that they share."""

    def __init__(self, tags: pl.Series) -> None:
        uses = tags.alias("tag").to_frame().with_row_index("upload").explode("tag")
        self.names = _sizes(uses["tag"])["genre"]
        columns = uses["tag"].cast(pl.Enum(self.names)).to_physical().to_numpy()
        self.incidence = sparse.csr_array((np.ones(len(uses), np.int32), (uses["upload"].to_numpy(), columns)))

    def components(self, thresholds: list[int]) -> Iterator[tuple[int, pl.DataFrame]]:
        weights = sparse.triu(self.incidence.T @ self.incidence, k=1).tocsr()
        for threshold in thresholds:
            linked = self._linked(sparse.csgraph.connected_components(weights >= threshold, directed=False)[1])
            yield threshold, linked
            if linked.is_empty():
                return

    def communities(self) -> pl.DataFrame:
        """An upload's tags share its weight, so that one with a hundred tags counts for no more than one with two."""
        common = self.incidence[:, : min(np.count_nonzero(self.incidence.sum(axis=0) > 1), MOST_TAGS)]
        weights = (common.T @ (common / np.maximum(common.sum(axis=1) - 1, 1)[:, None])).toarray()
        np.fill_diagonal(weights, 0)
        return self._linked(communities(weights) if len(weights) else np.zeros(0, np.int64))

    def _linked(self, groups: Ints) -> pl.DataFrame:
        """The tags in groups of two or more. A group is named after its commonest tag."""
        _, commonest, sizes = np.unique(groups, return_index=True, return_counts=True)
        named = pl.DataFrame({"tag": self.names[: len(groups)], "genre": self.names.gather(commonest[groups])})
        return named.filter(sizes[groups] > 1)
