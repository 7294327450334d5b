"""A drive's files, on one clock and merged."""
