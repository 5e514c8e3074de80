"""From a Gymnasium env to a generated module."""
