replace:
  "--episodes 5": --episodes 2
  "rehearse --spec standoff": rehearse --spec standoff --episodes 1
