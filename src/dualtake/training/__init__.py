"""From a windows table to a calibrated predictor."""
