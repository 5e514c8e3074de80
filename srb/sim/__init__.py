"""Physics, simulated envs and the twin."""
