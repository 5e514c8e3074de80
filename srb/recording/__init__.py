"""The run log and the Rerun files made from it."""
