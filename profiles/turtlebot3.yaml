# A TurtleBot3 on Jazzy or later. On Humble, add hardware.ros_cmd_vel.stamped=false.
hardware:
  ros_cmd_vel: {topic: /cmd_vel, stamped: true}
  ros_imu: {topic_name: /imu}
  ros_odometry: {topic: /odom}
  ros_tf:
    frames: {world: odom, robot: base_footprint}
safety:
  # No robot_timeout_s: do not count on it to stop when commands do.
  limits: # The lower of the Burger's and the Waffle's.
    linear: {max: 0.22}
    angular: {max: 1.82}
teleop:
  ros: {topic: /teleop/cmd_vel} # /cmd_vel is the robot's own.
