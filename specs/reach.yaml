task: reach
checkpoint: scripted # --checkpoint takes your own, and `zero` is the baseline of doing nothing.
n_episodes: 3
metrics_to_track: [success_rate, tracking_error]
thresholds:
  success_rate_min: 0.66
