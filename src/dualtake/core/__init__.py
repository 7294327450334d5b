"""The vocabulary: channels, drives, settings and errors."""
