"""Belady's rule. It is the best possible only where all objects have one size."""

from simulator.cdn.ranked import by_score, rank_again_by_score, ranked_policy

POLICY = ranked_policy(
    "A bound, not a policy: evicts what is next requested latest",
    by_score,
    rescored=rank_again_by_score,
    foresight="future",
    turnovers=2,
)
