"""From sums over sessions to metrics, intervals and verdicts."""
