"""Uploads, views and new releases: fit, forecast, backtest."""
