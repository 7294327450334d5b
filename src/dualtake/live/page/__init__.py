"""The experimenter's page."""
