"""The parts of the `unitree` adapter. Those that the guard runs import neither NumPy nor pydantic."""
