- id: srb-gen-check
  name: srb real_agent gen --check
  description: Fails when a module in srb_real/ no longer matches its simulated env.
  entry: srb real_agent gen --env ALL --check
  language: python
  pass_filenames: false
  always_run: true
