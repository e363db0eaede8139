"""The built-in knowledge of rooms and desks."""
