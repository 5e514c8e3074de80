"""Specs, criteria, summaries and reports."""
