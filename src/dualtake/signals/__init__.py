"""Causal signal stages: arrays in, arrays out, the same in batch and live."""
