"""When the person is in control, and the windows and labels that follow from it."""
