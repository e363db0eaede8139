"""Grouping where parts have embeddings from an image model, or lie in a detector's boxes."""
