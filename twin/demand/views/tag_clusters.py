"""Topics: videos clustered by their tags, in the space of the tag matrix's leading singular vectors."""

from typing import NamedTuple

import numpy as np
import polars as pl

from simulator.errors import TwinError
from twin.demand.views.panel import Panel
from twin.options import column_option

DIMENSIONS = 20


class TagClusters(NamedTuple):
    videos: pl.DataFrame  # video, cluster, distance from its centre, and x and y for a map; untagged ones are absent
    clusters: pl.DataFrame  # cluster, videos, commonest tags; the largest is 0


def cluster_tags(panel: Panel, clusters: int = 8, seed: int = 0) -> TagClusters | None:
    """Cluster the videos by k-means on their tags. None unless two videos differ in their tags."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import MultiLabelBinarizer, normalize
    from sklearn.utils.extmath import randomized_svd

    if panel.tags is None:
        raise TwinError(f"Tag clusters need a `tags` column. Name yours with {column_option('tags', 'NAME')}.")
    tags = [sorted({tag.strip().casefold() for tag in text.split("|")} - {""}) for text in panel.tags]
    rows = [row for row, own in enumerate(tags) if own]
    tags = [tags[row] for row in rows]
    if len(set(map(tuple, tags))) < 2:
        return None
    one_hot = normalize(MultiLabelBinarizer(sparse_output=True).fit_transform(tags))
    left, strengths, _ = randomized_svd(one_hot, min(DIMENSIONS, *one_hot.shape), random_state=seed)
    places = normalize((left * strengths).round(9))
    count = min(clusters, len(np.unique(places.round(6), axis=0)))
    means = KMeans(count, n_init=4, random_state=seed).fit(places)
    by_size = np.argsort(np.argsort(-np.bincount(means.labels_), kind="stable"))
    flat_left, flat_strengths, _ = randomized_svd(places - places.mean(axis=0), 2, random_state=seed)
    x, y = (flat_left * flat_strengths).T
    distance = means.transform(places).min(axis=1)
    videos = pl.DataFrame(
        {"video": panel.videos[rows], "cluster": by_size[means.labels_], "distance": distance, "x": x, "y": y}
    )
    commonest = pl.col("tags").explode().value_counts(sort=True).struct.field("tags").head(5)
    summary = videos.with_columns(tags=pl.Series(tags)).group_by("cluster").agg(videos=pl.len(), tags=commonest)
    return TagClusters(videos, summary.sort("cluster"))
