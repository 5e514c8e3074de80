"""The gate, the guard process and the checks before arming."""
