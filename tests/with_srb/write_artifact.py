"""Has SRB 0.1.0 package a run: `write_artifact.py RUN ALGO VERSION OUT`. Runs in SRB's own environment."""

import shutil
import sys
from pathlib import Path

from srb.experiments import models
from srb.utils.artifact_identity import ArtifactIdentity
from srb.utils.metadata import write_run_metadata

RUN, ALGO, VERSION, OUT = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])
ROBOT = {"embodiment": "Leo Rover", "action_mode": "wheeled"}
METRICS = {"return": 1e-7, "größe": 2.0}  # JSON writers differ on these, and so would the hash.

write_run_metadata({"run": {"env_id": "srb/waypoint_navigation", "algorithm": ALGO}}, RUN)
if VERSION == 3:
    models.prepare_model_artifact_from_run(run_dir=RUN, output_dir=OUT, metrics=METRICS, **ROBOT)
else:
    (OUT / "checkpoints").mkdir(parents=True)
    checkpoint = Path(shutil.copy(models.discover_model_checkpoint(RUN, ALGO), OUT / "checkpoints"))
    manifest = models.build_model_artifact_manifest(
        identity=ArtifactIdentity(task="srb/waypoint_navigation", algo=ALGO, **ROBOT),
        checkpoint_path=checkpoint.relative_to(OUT),
        metrics=METRICS,
        metadata={"rl_zoo_normalization": {"kind": "none"}},
        schema_version=VERSION,
    )
    models.write_model_artifact_manifest(manifest, OUT / "meta/model_manifest.json")
report = models.validate_model_artifact_layout(OUT)
assert report.valid, report.errors
