"""Input devices, one a file, and the link to a policy on another machine."""
