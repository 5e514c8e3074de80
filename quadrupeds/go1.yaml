# Unitree Go1, for simulation. Limits, efforts, speeds, inertias and meshes are the URDF's.
urdf: package://example-robot-data/robots/go1_description/urdf/go1.urdf
legs:
  FR: {joints: [FR_hip_joint, FR_thigh_joint, FR_calf_joint], foot: FR_foot}
  FL: {joints: [FL_hip_joint, FL_thigh_joint, FL_calf_joint], foot: FL_foot}
  RR: {joints: [RR_hip_joint, RR_thigh_joint, RR_calf_joint], foot: RR_foot}
  RL: {joints: [RL_hip_joint, RL_thigh_joint, RL_calf_joint], foot: RL_foot}
imu: imu_link
# Hip, thigh and calf. The legs are as long as the Go2's, so the poses and gains are the same.
standing_pose: [0.0, 0.8, -1.5]
lying_pose: [0.0, 1.36, -2.65]
stand_stiffness: [60, 80, 80]
stand_damping: [5, 4, 4]
damping: 3
