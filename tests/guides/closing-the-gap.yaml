replace:
  # So that one episode fails by far.
  twin.delay_s=0.6: twin.delay_s=0.8
  "--excite": --excite --duration 12
  "--spec waypoint_navigation": --spec waypoint_navigation --episodes 1 twin.seed=2
  "--term delay_s": --term delay_s=0.1,0.2 --refine 0 --episodes 3 --workers 1
