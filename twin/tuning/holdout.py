"""Which traces the search sees, and which are kept to confirm its winner."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from twin.experiment.world.networks import Networks

FEWEST_TRACES = 5  # on either side


@dataclass(frozen=True)
class Side:
    seed: int
    traces: list[int]


def split(networks: Networks, share: float, seed: int) -> tuple[Side, Side]:
    """The traces for the search, and those for confirming. With too few traces, only their seeds differ."""
    recordings = networks.recordings  # copies stay on one side
    families = dict(zip(recordings, networks.families, strict=True))
    everything = list(range(len(recordings)))
    if len(families) < 2 * FEWEST_TRACES:
        return Side(seed, everything), Side(seed + 1, everything)
    count = min(max(round(share * len(families)), FEWEST_TRACES), len(families) - FEWEST_TRACES)
    # Shuffled within each entry of `traces` and taken at even steps, so that each entry gives its share.
    order = sorted(np.random.default_rng(seed).permutation(list(families)).tolist(), key=families.__getitem__)
    held = {order[int((index + 0.5) * len(order) / count)] for index in range(count)}
    return (
        Side(seed, [index for index in everything if recordings[index] not in held]),
        Side(seed + 1, [index for index in everything if recordings[index] in held]),
    )


def subset(networks: Networks, traces: list[int]) -> Networks:
    """Each entry of `traces` that is still there keeps its weight."""
    families = [networks.families[index] for index in traces]
    before, after = Counter(networks.families), Counter(families)
    weights = networks.weights[traces] * [before[family] / after[family] for family in families]
    rows = [networks.rows_of(index) for index in traces]
    return replace(
        networks,
        names=[networks.names[index] for index in traces],
        families=families,
        recordings=[networks.recordings[index] for index in traces],
        weights=weights / weights.sum(),
        mean_kbps=networks.mean_kbps[traces],
        rows=np.concatenate(rows),
        starts=np.cumsum([0, *map(len, rows)]),
        synthetic=[networks.synthetic[index] for index in traces],
    )
