"""Evidence about parts from a colour camera: an image model's features, and a detector's marks."""
