"""Real dash.js playbacks of a scenario, scored as simulated ones are."""
