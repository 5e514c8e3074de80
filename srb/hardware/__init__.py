"""Adapters, one device a file, and robot profiles."""
