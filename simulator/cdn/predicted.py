"""Keeps the objects with the most forecast hits. A byte costs and saves the same in any, so size plays no part."""

from simulator.cdn.ranked import by_score, displaces_only_lower, rank_again_by_score, ranked_policy

POLICY = ranked_policy(
    "Keeps the objects with the most hits forecast from past requests",
    by_score,
    admit=displaces_only_lower,
    rescored=rank_again_by_score,
    foresight="forecast",
    turnovers=2,
)
