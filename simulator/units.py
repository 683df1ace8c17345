"""Lengths of time."""

HOUR_S, DAY_S = 3600, 86_400
MONTH_S = 30 * DAY_S  # as bills count it
