"""Tables in, figures and pages out. Nothing here computes a result."""
