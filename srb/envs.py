"""Import this to register `srb/<id>` and `srb_real/<id>` with Gymnasium."""

from srb.real_env import register_file
from srb.runtime.modules import module_paths
from srb.sim.registry import register_sim_envs

register_sim_envs()
for _path in module_paths().values():
    register_file(_path)
