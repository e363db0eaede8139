"""Models of things, and their layout on desks and in offices, all drawn at random."""
