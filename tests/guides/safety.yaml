before: |
  echo '{hardware: {ros_cmd_vel: {topic: /r1/cmd_vel, stamped: true}, ros_tf: {frames: {world: r1/odom, robot: r1/base_footprint}}}}' > r1.yaml
  srb real_agent twin --profile r1.yaml
replace:
  "--duration 30": --duration 0.5
