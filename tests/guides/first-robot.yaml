before: |
  echo '{hardware: {ros_cmd_vel: {topic: /r1/cmd_vel, stamped: true}, ros_tf: {frames: {world: r1/odom, robot: r1/base_footprint}}}}' > r1.yaml
  srb real_agent twin --profile r1.yaml
replace:
  "--duration 10": --duration 2.5
  "--episodes 1": --episodes 1 env.episode_length_s=1
  "validate --spec waypoint_navigation --profile my_robot": "validate --spec waypoint_navigation --profile my_robot --episodes 1 # Exits with 4"
