"""A sim-to-real bridge for ROS 2 robots. `import srb.envs` registers its Gymnasium envs."""

__version__ = "0.1.0"
