"""Fitting the built-in knowledge of names: ``python -m spatial_context.training.naming``."""
