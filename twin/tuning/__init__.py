"""Searches a scenario's `tune:` ranges, and confirms the winner on what the search did not see."""
