"""RSL-RL's PPO, with an adversarial motion prior and an estimator of the terrain."""
