"""Measures of objects, categories and labels against ground truth."""
