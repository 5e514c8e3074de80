# Three short episodes: enough to rehearse, and for a first run on a rover.
task: waypoint_navigation
checkpoint: waypoint_navigation # The shipped model; --checkpoint takes your own.
hardware: [] # The module's own adapters.
n_episodes: 3
max_episode_seconds: 8
metrics_to_track: [success_rate, tracking_error, action_smoothness]
thresholds:
  success_rate_min: 0.66
  crash_rate_max: 0
