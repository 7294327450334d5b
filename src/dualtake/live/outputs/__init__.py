"""Where predictions and samples go."""
