task: excavation
checkpoint: scripted # --checkpoint takes your own, and `zero` sends zero actions.
n_episodes: 3
max_episode_seconds: 8
metrics_to_track: [success_rate, final_dig_error_m]
thresholds:
  success_rate_min: 0.66
