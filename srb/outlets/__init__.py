"""Other tools that get to see a run. None of them can harm it."""
