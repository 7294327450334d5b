"""A study in, the table of its windows out."""
