"""Names, units, codes and gaze geometry: arrays in, channels out. It opens no file."""
