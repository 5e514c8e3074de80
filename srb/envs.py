"""Import this to register `srb/<id>` and `srb_real/<id>` with Gymnasium."""

from srb.runtime.env import register
from srb.runtime.modules import load_module, module_paths
from srb.sim.registry import register_sim_envs

register_sim_envs()
for _name in module_paths():
    register(load_module(_name))
