"""What the map says of one thing: its box, what it stands on, its name and its changes."""
