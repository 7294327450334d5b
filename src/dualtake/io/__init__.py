"""Files in, drives out."""
