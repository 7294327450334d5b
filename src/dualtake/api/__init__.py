"""One plain call for each command."""
