"""Protocols, the predictions that they give, and the tables that follow from those."""
