# A Go2 follows a gentle curve, from four headings.
task: locomotion
checkpoint: locomotion # The shipped walker; --checkpoint takes your own.
n_episodes: 4
max_episode_seconds: 6
velocity: [0.5, 0, 0.5] # Forward, leftward, turn.
thresholds:
  success_rate_min: 1.0
