"""Specs, statistics, criteria and the verdict."""
