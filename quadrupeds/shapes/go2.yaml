# Fitted to go2.urdf by `srb robot shapes`. Metres, in each link's frame.
format_version: 1
urdf_sha256: '3fb769f452410513a29f1d3bc9751e96def8771fa40a268f5b646c537e0b25f0'
capsules:
  - {link: base, start: [0.2413, 0.03195, 0.06621], end: [-0.1204, 0.069, 0.03997], radius: 0.01594}
  - {link: base, start: [0.28315, 0.0, 0.03288], end: [0.28816, 0.0, -0.05476], radius: 0.04611}
  - {link: base, start: [-0.11103, 0.07977, -0.02727], end: [-0.10871, 0.04027, -0.05672], radius: 0.02299}
  - {link: base, start: [0.10903, 0.06076, -0.067], end: [0.10903, -0.06076, -0.067], radius: 0.01961}
  - {link: base, start: [0.07889, 0.04146, -0.00175], end: [-0.07689, 0.03706, -0.00047], radius: 0.06131}
  - {link: base, start: [0.20244, 0.0, 0.07407], end: [0.092, 0.0, 0.04751], radius: 0.0194}
  - {link: base, start: [0.26601, 0.0, -0.04946], end: [0.02187, 0.0, -0.05683], radius: 0.00898}
  - {link: base, start: [0.2413, -0.03195, 0.06621], end: [-0.1204, -0.069, 0.03997], radius: 0.01594}
  - {link: base, start: [-0.11103, -0.07977, -0.02727], end: [-0.10871, -0.04027, -0.05672], radius: 0.02299}
  - {link: base, start: [0.07889, -0.04146, -0.00175], end: [-0.07689, -0.03706, -0.00047], radius: 0.06131}
  - {link: FL_hip, start: [0.01255, 0.00933, -0.00042], end: [-0.03318, 0.00383, 0.00026], radius: 0.04218}
  - {link: FR_hip, start: [0.01255, -0.00933, -0.00042], end: [-0.03318, -0.00383, 0.00026], radius: 0.04218}
  - {link: RL_hip, start: [-0.01255, 0.00933, -0.00042], end: [0.03318, 0.00383, 0.00026], radius: 0.04218}
  - {link: RR_hip, start: [-0.01255, -0.00933, -0.00042], end: [0.03318, -0.00383, 0.00026], radius: 0.04218}
  - {link: FL_thigh, start: [-0.02629, -0.00266, 0.00326], end: [-0.00469, -0.00087, -0.21332], radius: 0.0172}
  - {link: FL_thigh, start: [0.00375, -0.02711, 0.01023], end: [-0.00618, -0.02278, -0.00951], radius: 0.04332}
  - {link: FR_thigh, start: [-0.02629, 0.00266, 0.00326], end: [-0.00469, 0.00087, -0.21332], radius: 0.0172}
  - {link: FR_thigh, start: [0.00375, 0.02711, 0.01023], end: [-0.00618, 0.02278, -0.00951], radius: 0.04332}
  - {link: RL_thigh, start: [-0.02629, -0.00266, 0.00326], end: [-0.00469, -0.00087, -0.21332], radius: 0.0172}
  - {link: RL_thigh, start: [0.00375, -0.02711, 0.01023], end: [-0.00618, -0.02278, -0.00951], radius: 0.04332}
  - {link: RR_thigh, start: [-0.02629, 0.00266, 0.00326], end: [-0.00469, 0.00087, -0.21332], radius: 0.0172}
  - {link: RR_thigh, start: [0.00375, 0.02711, 0.01023], end: [-0.00618, 0.02278, -0.00951], radius: 0.04332}
  - {link: FL_calf, start: [0.00079, 0.0, 0.01818], end: [0.02092, 0.0, -0.18992], radius: 0.01276}
  - {link: FR_calf, start: [0.00079, 0.0, 0.01818], end: [0.02092, 0.0, -0.18992], radius: 0.01276}
  - {link: RL_calf, start: [0.00079, 0.0, 0.01818], end: [0.02092, 0.0, -0.18992], radius: 0.01276}
  - {link: RR_calf, start: [0.00079, 0.0, 0.01818], end: [0.02092, 0.0, -0.18992], radius: 0.01276}
spheres:
  - {link: FR_calf, centre: [-0.00226, 0.0, -0.21366], radius: 0.02234, foot: true}
  - {link: FL_calf, centre: [-0.00226, 0.0, -0.21366], radius: 0.02234, foot: true}
  - {link: RR_calf, centre: [-0.00226, 0.0, -0.21366], radius: 0.02234, foot: true}
  - {link: RL_calf, centre: [-0.00226, 0.0, -0.21366], radius: 0.02234, foot: true}
ignored_pairs:
  - [base, FL_thigh]
  - [base, FR_thigh]
  - [base, RL_thigh]
  - [base, RR_thigh]
  - [FL_hip, FL_calf]
  - [FL_hip, FR_thigh]
  - [FL_hip, RL_hip]
  - [FL_hip, RL_thigh]
  - [FL_hip, RR_hip]
  - [FL_hip, RR_thigh]
  - [FL_thigh, FR_hip]
  - [FL_thigh, RL_hip]
  - [FL_thigh, RR_hip]
  - [FR_hip, FR_calf]
  - [FR_hip, RL_hip]
  - [FR_hip, RL_thigh]
  - [FR_hip, RR_hip]
  - [FR_hip, RR_thigh]
  - [FR_thigh, RL_hip]
  - [FR_thigh, RR_hip]
  - [RL_hip, RL_calf]
  - [RL_hip, RR_thigh]
  - [RL_thigh, RR_hip]
  - [RR_hip, RR_calf]
