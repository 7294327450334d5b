"""Loaded drives and epochs, as objects to look at in a notebook."""
