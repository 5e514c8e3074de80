"""The files that are derived from a run: for people, and for badges."""
