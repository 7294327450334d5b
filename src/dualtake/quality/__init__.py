"""What was recorded, and what is wrong with it."""
