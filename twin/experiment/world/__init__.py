"""A variant's world, built from its files and plug-ins, and played in the simulator."""
