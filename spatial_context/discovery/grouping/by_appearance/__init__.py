"""Grouping where parts have looks from an image model, or marks from a detector."""
