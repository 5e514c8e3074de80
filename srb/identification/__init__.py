"""How a robot answers its commands, from a recording of both."""
