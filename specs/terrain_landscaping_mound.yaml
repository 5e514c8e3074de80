task: terrain_landscaping_mound
checkpoint: scripted # --checkpoint takes your own, and `zero` sends zero actions.
n_episodes: 3
max_episode_seconds: 20
metrics_to_track: [success_rate, final_grading_mae_m]
thresholds:
  success_rate_min: 0.66
  lower_is_better_metrics: [final_excess_volume_m3, map_age_s]
