"""A run's result, its folder, and comparisons between saved runs."""
