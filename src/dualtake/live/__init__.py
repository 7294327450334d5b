"""Prediction on streaming signals."""
