# A Leo Rover with its stock software.
hardware:
  ros_cmd_vel: {topic: /cmd_vel}
  ros_imu: {topic_name: /imu/data}
  ros_odometry: {topic: /merged_odom}
  ros_tf:
    frames: {world: odom, robot: base_footprint}
safety:
  robot_timeout_s: 0.5
  limits:
    linear: {max: 0.4, max_rate: 2.0}
    angular: {max: 1.0, max_rate: 2.0}
  watch:
    # The odometry filter stamps on a timer even when its sensors are dead; this comes from the firmware.
    - {topic: /imu/data_raw, type: sensor_msgs/msg/Imu}
teleop:
  ros: {topic: /teleop/cmd_vel} # /cmd_vel is the robot's own.
