"""Reports: one HTML file each, which works offline."""

from twin.report.run import run_report

__all__ = ["run_report"]
