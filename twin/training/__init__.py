"""Learns a rule for a scenario, and confirms it against the best tuned rule on what neither has seen."""
