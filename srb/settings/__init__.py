"""Reading YAML, overrides, and errors for users."""
