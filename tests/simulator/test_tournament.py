import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simulator import tournament
from simulator.tournament import NODE, ROOT

KEYS = st.sampled_from([-math.inf, -1.5, -0.0, 0.0, 5e-324, 1.5, math.inf]) | st.floats(allow_nan=False)


@given(st.lists(st.tuples(st.integers(0, 40), st.none() | KEYS), max_size=60))
def test_the_root_is_the_lowest_key_and_of_those_the_earliest(changes):
    nodes, held = np.zeros(4, NODE), {}
    for order, (item, key) in enumerate(changes):
        while item >= len(nodes) // 2:
            nodes = tournament.doubled(nodes)
        if key is None:
            held.pop(item, None)
            tournament.remove(nodes, item)
        else:
            held[item] = key, order
            tournament.enter(nodes, item, key, order)
        afresh = nodes.copy()
        afresh[: len(nodes) // 2] = 0
        tournament.rebuild(afresh)
        for root in (nodes[ROOT], afresh[ROOT]):
            assert (root.owner if root.priority else None) == min(held, key=held.get, default=None)
