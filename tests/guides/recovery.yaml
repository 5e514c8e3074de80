replace:
  twin.knock_over_s=2: twin.knock_over_s=2 twin.clock=simulated
patience: [safety.guard_silence_s=20, safety.connect_timeout_s=30, hardware.unitree.max_state_age_s=20]
