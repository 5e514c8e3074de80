"""One file a verb; also the Python interface."""
