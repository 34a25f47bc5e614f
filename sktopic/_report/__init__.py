"""Formats the statistics of `sktopic.inspection.summary` as sentences and as one HTML page."""

from sktopic._report._api import Report, build_report, write_report

__all__ = ["Report", "build_report", "write_report"]
