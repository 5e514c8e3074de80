before: |
  sed 's/max_episode_seconds: .*/max_episode_seconds: 0.4/' "$REPO/specs/waypoint_navigation.yaml" > short.yaml
replace:
  "range(60)": range(2)
  "--episodes 5": --episodes 1 env.episode_length_s=2
  "--spec waypoint_navigation --checkpoint models/linear": --spec short.yaml --checkpoint models/linear --episodes 1
