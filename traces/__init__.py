"""Parameters of the bundled network traces, all of which are synthetic."""
