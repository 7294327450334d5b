"""A trained predictor: what it holds, how it runs over a drive, and its file."""
