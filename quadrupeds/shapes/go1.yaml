# Fitted to go1.urdf by `srb robot shapes`. Metres, in each link's frame.
format_version: 1
urdf_sha256: '38454eb65ead5affc0ad3c838f1537da9b42919c518633cb8c375483cdbe87cc'
capsules:
  - {link: base, start: [0.26169, -0.04409, 0.00727], end: [0.26169, 0.04409, 0.00727], radius: 0.02558}
  - {link: base, start: [0.26207, 0.0, 0.03934], end: [0.25886, 0.0, -0.02943], radius: 0.03456}
  - {link: base, start: [-0.12171, 0.0, -0.04719], end: [0.24974, 0.0, -0.05243], radius: 0.01101}
  - {link: base, start: [-0.11648, -0.06974, 0.04093], end: [-0.11648, 0.06974, 0.04093], radius: 0.01431}
  - {link: base, start: [-0.0769, 0.03963, 0.001], end: [0.08346, 0.04217, 0.0006], radius: 0.05966}
  - {link: base, start: [-0.11352, 0.07023, -0.03605], end: [-0.11352, -0.07023, -0.03605], radius: 0.01813}
  - {link: base, start: [-0.12118, 0.09047, -0.00131], end: [-0.12118, -0.09047, -0.00131], radius: 0.00982}
  - {link: base, start: [0.22251, 0.01352, 0.05276], end: [0.03896, 0.01277, 0.05396], radius: 0.00615}
  - {link: base, start: [-0.0769, -0.03963, 0.001], end: [0.08346, -0.04217, 0.0006], radius: 0.05966}
  - {link: base, start: [0.22251, -0.01352, 0.05276], end: [0.03896, -0.01277, 0.05396], radius: 0.00615}
  - {link: FR_thigh, start: [-0.02509, 0.00272, -0.00176], end: [-0.00487, 0.00066, -0.21405], radius: 0.01735}
  - {link: FR_thigh, start: [-0.00229, 0.02676, -0.00757], end: [0.00116, 0.03261, 0.0069], radius: 0.04524}
  - {link: FL_thigh, start: [-0.02509, -0.00272, -0.00176], end: [-0.00487, -0.00066, -0.21405], radius: 0.01735}
  - {link: FL_thigh, start: [-0.00229, -0.02676, -0.00757], end: [0.00116, -0.03261, 0.0069], radius: 0.04524}
  - {link: RR_thigh, start: [-0.02509, 0.00272, -0.00176], end: [-0.00487, 0.00066, -0.21405], radius: 0.01735}
  - {link: RR_thigh, start: [-0.00229, 0.02676, -0.00757], end: [0.00116, 0.03261, 0.0069], radius: 0.04524}
  - {link: RL_thigh, start: [-0.02509, -0.00272, -0.00176], end: [-0.00487, -0.00066, -0.21405], radius: 0.01735}
  - {link: RL_thigh, start: [-0.00229, -0.02676, -0.00757], end: [0.00116, -0.03261, 0.0069], radius: 0.04524}
  - {link: FR_calf, start: [0.00016, 0.0, 0.02276], end: [0.02502, 0.0, -0.18061], radius: 0.01071}
  - {link: FL_calf, start: [0.00016, 0.0, 0.02276], end: [0.02502, 0.0, -0.18061], radius: 0.01071}
  - {link: RR_calf, start: [0.00016, 0.0, 0.02276], end: [0.02502, 0.0, -0.18061], radius: 0.01071}
  - {link: RL_calf, start: [0.00016, 0.0, 0.02276], end: [0.02502, 0.0, -0.18061], radius: 0.01071}
boxes:
  - {link: FR_hip, centre: [-0.00793, 0.00198, -6.0e-05], half_sizes: [0.04441, 0.01843, 0.03873], orientation: [0.00481, 0.02203, -0.00761, 0.99972]}
  - {link: FL_hip, centre: [-0.00793, -0.00198, -6.0e-05], half_sizes: [0.04441, 0.01843, 0.03873], orientation: [-0.00481, 0.02203, 0.00761, 0.99972]}
  - {link: RR_hip, centre: [0.00793, 0.00198, -6.0e-05], half_sizes: [0.04441, 0.01843, 0.03873], orientation: [0.00481, -0.02203, 0.00761, 0.99972]}
  - {link: RL_hip, centre: [0.00793, -0.00198, -6.0e-05], half_sizes: [0.04441, 0.01843, 0.03873], orientation: [-0.00481, -0.02203, -0.00761, 0.99972]}
spheres:
  - {link: FR_calf, centre: [0.00017, 0.0, -0.21269], radius: 0.02261, foot: true}
  - {link: FL_calf, centre: [0.00017, 0.0, -0.21269], radius: 0.02261, foot: true}
  - {link: RR_calf, centre: [0.00017, 0.0, -0.21269], radius: 0.02261, foot: true}
  - {link: RL_calf, centre: [0.00017, 0.0, -0.21269], radius: 0.02261, foot: true}
ignored_pairs:
  - [base, FR_thigh]
  - [base, FR_calf]
  - [base, FL_thigh]
  - [base, FL_calf]
  - [base, RR_thigh]
  - [base, RR_calf]
  - [base, RL_thigh]
  - [base, RL_calf]
  - [FR_hip, FR_calf]
  - [FR_hip, FL_thigh]
  - [FR_hip, RR_hip]
  - [FR_hip, RR_thigh]
  - [FR_hip, RL_hip]
  - [FR_hip, RL_thigh]
  - [FR_thigh, FL_hip]
  - [FR_thigh, RR_hip]
  - [FR_thigh, RL_hip]
  - [FL_hip, FL_calf]
  - [FL_hip, RR_hip]
  - [FL_hip, RR_thigh]
  - [FL_hip, RL_hip]
  - [FL_hip, RL_thigh]
  - [FL_thigh, RR_hip]
  - [FL_thigh, RL_hip]
  - [RR_hip, RR_calf]
  - [RR_hip, RL_thigh]
  - [RR_thigh, RL_hip]
  - [RL_hip, RL_calf]
