before: |
  mkdir srb_tasks
  cp "$REPO/tests/support/cart_world.py" srb_tasks/cart.py
  srb real_agent twin --env cart
replace:
  "--shadow": --shadow --duration 0.5
  "--speed-scale 0.5": --speed-scale 0.5 --duration 1
