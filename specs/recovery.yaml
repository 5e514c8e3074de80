# A fallen Go2 gets up. On a real robot, an operator lays it out anew before each further episode.
task: recovery
checkpoint: recovery # The shipped policy; --checkpoint takes your own, or `scripted`.
n_episodes: 4
thresholds:
  success_rate_min: 0.75
