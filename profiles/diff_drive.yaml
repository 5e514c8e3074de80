# ros2_control's diff_drive_controller, under that name and with its default parameters.
hardware:
  ros_cmd_vel: {topic: /diff_drive_controller/cmd_vel, stamped: true}
  ros_odometry: {topic: /diff_drive_controller/odom}
  ros_tf:
    frames: {world: odom, robot: base_link}
safety:
  robot_timeout_s: 0.5 # Its cmd_vel_timeout.
