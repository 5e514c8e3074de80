"""Finding, loading, explaining and exporting the checkpoints of learning frameworks."""
