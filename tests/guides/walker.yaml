# The shipped walker's network, described as a user would. It stands in for the reader's export in importing.yaml.
period_s: 0.02
joints: motor
default_pose: {.*_hip_joint: 0, .*_thigh_joint: 0.96, .*_calf_joint: -1.6}
stiffness: 50
damping: 1.2
action_scale: 0.25
action_clip: [-5, 5]
observations: [base_ang_vel, projected_gravity, velocity_commands, gait_phase, joint_pos_rel, joint_vel, last_action]
terms:
  base_ang_vel: {scale: 0.25}
  gait_phase: {period_s: 0.4, rest_below: 0.1}
  joint_vel: {scale: 0.05}
  last_action: {history: [3, 2, 1, 0]}
history_layout: term
history_fill: first
