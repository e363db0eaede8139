"""Where boxes stand: their surfaces, and their relations to each other."""
