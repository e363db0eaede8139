"""What is measured of each object: its shape, its colour and its appearance."""
