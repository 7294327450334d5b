"""Synthetic studies, for trying the plumbing."""
