"""Compiled geometry that several stages share."""
