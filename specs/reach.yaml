task: reach
checkpoint: scripted # --checkpoint takes your own, and `zero` sends zero actions.
n_episodes: 3
metrics_to_track: [success_rate, tracking_error]
thresholds:
  success_rate_min: 0.66
