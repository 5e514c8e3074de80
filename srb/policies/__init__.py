"""Sources of actions, and model artifacts."""
