replace:
  "n_episodes: 10": "n_episodes: 1"
  "env.episode_length_s=8": "env.episode_length_s=8 --episodes 5"
