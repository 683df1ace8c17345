"""A study, run piece by piece and gathered into a result."""
