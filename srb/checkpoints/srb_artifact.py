"""SRB's model artifacts."""

from pathlib import Path

from srb.checkpoints.family import Checkpoint


def read_srb_artifact(path: Path) -> Checkpoint | None:
    """None if `path` is not one of SRB's artifacts, its manifest or its checkpoint."""
    return None
