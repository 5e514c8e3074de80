"""The physics of each task, as a robot on the wire."""
