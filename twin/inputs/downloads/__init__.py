"""Logs of single downloads: a `table` of them or a CDN's `access_log`, and the `capacity` behind their times."""
