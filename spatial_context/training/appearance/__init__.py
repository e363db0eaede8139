"""Fitting what reads appearance: linear probes, and the two scorers that see them."""
