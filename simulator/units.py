"""Lengths of time."""

HOUR_S, DAY_S = 3600, 86_400
