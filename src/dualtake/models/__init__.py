"""Estimators over arrays. They know nothing of files, drives or people."""
