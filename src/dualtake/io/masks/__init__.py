"""Label masks: reading them, and making them from video."""
