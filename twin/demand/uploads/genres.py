"""Genres: the connected components of the pruned tag graph or, where those do not divide the uploads, first tags."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

UNTAGGED, OTHER, ALL = "untagged", "other", "all"
METHODS = ("auto", "first-tag", "none")
THRESHOLDS = [step * 10**power for power in range(5) for step in (1, 2, 5)]
MOST_GENRES = 40
# The graph divides the uploads if its genres hold this share of the tagged ones, and those beside the largest this.
COVERED, BESIDE_LARGEST = 0.8, 0.2
TAG_SCHEMA = {"tag": pl.String, "genre": pl.String}


@dataclass(frozen=True)
class Genres:
    names: tuple[str, ...]  # largest first
    linked: pl.DataFrame  # `tag` and `genre`, for the tags in a component
    method: str  # in words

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
    for weight, linked in _components(tagged, [threshold] if threshold else THRESHOLDS) if method == "auto" else ():
        sizes = _sizes(_labels(tagged, linked)).filter(pl.col("genre").is_in(linked["genre"].implode()))["uploads"]
        shares = sizes.filter(sizes >= fewest).to_numpy() / len(tagged)
        if threshold or (shares.sum() >= COVERED and shares[1:].sum() >= BESIDE_LARGEST):
            return _named(tags, linked, fewest, f"groups of tags that share {weight} or more uploads")
    reason = ", as no pruning of the tag graph divides the uploads" if method == "auto" else ""
    return _named(tags, unlinked, fewest, f"by first tag{reason}")


def _named(tags: pl.Series, linked: pl.DataFrame, fewest: int, method: str) -> Genres:
    sizes = _sizes(_labels(tags, linked))
    names = sizes.filter(pl.col("uploads") >= fewest, pl.col("genre") != OTHER)["genre"].head(MOST_GENRES).to_list()
    return Genres((*names, OTHER) if len(names) < len(sizes) else tuple(names), linked, method)


def _sizes(labels: pl.Series) -> pl.DataFrame:
    return labels.alias("genre").value_counts(name="uploads").sort("uploads", "genre", descending=[True, False])


def _labels(tags: pl.Series, linked: pl.DataFrame) -> pl.Series:
    """Each upload's genre: the component of its first tag that is in one, or else its first tag."""
    labels = tags.list.first()
    if len(linked):
        genre = pl.element().replace_strict(linked["tag"], linked["genre"], default=None)
        labels = tags.list.eval(genre).list.drop_nulls().list.first().fill_null(labels)
    return labels.fill_null(UNTAGGED).replace(ALL, OTHER)  # `all` names the sum of the genres


def _components(tags: pl.Series, thresholds: list[int]) -> Iterator[tuple[int, pl.DataFrame]]:
    """The tag graph's components of two tags or more, each named after its commonest."""
    uses = tags.alias("tag").to_frame().with_row_index("upload").explode("tag")
    names = _sizes(uses["tag"])["genre"]
    columns = uses["tag"].cast(pl.Enum(names)).to_physical().to_numpy()
    incidence = sparse.csr_array((np.ones(len(uses), np.int32), (uses["upload"].to_numpy(), columns)))
    weights = sparse.triu(incidence.T @ incidence, k=1).tocsr()
    for threshold in thresholds:
        component = sparse.csgraph.connected_components(weights >= threshold, directed=False)[1]
        _, commonest, sizes = np.unique(component, return_index=True, return_counts=True)
        linked = pl.DataFrame({"tag": names, "genre": names.gather(commonest[component])}).filter(sizes[component] > 1)
        yield threshold, linked
        if linked.is_empty():
            return
