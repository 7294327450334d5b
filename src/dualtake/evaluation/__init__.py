"""Protocols, a table of out-of-fold predictions, and metrics."""
