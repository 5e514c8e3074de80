replace:
  "range(60)": range(2)
  "--episodes 5": --episodes 1 env.episode_length_s=2
  "--episodes 2": "--episodes 1 max_episode_seconds=1  # exits with 1, since a second is too short to succeed"
