"""The feature catalogue and the extractor that computes it."""
