"""Bytes to cells, and cells to channels."""
