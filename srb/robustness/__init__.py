"""Sweeps of the randomisation's terms, to find where a policy breaks."""
