before: |
  mkdir export && cp "$REPO/tests/guides/walker.yaml" export/contract.yaml && cp "$REPO/models/locomotion/policy.onnx" export
replace:
  "~/go2_velocity": export
  "rehearse --spec specs/walk.yaml": rehearse --spec specs/walk.yaml --episodes 1 twin.clock=simulated
  srb real_agent doctor: "srb real_agent twin --robot go2 twin.clock=simulated\nsrb real_agent doctor"
  eth0: lo
patience: [safety.guard_silence_s=20, safety.connect_timeout_s=30, hardware.unitree.max_state_age_s=20]
