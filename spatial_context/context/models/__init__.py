"""The default labeller's models."""
