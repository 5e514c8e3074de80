"""The cycle, its pacer and RealEnv."""
