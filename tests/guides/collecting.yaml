replace:
  "--horizon 100": --horizon 10
