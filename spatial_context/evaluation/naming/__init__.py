"""Measures of naming, and the experiments of Thippur et al."""
