"""The commands that do a run, and what they show in the terminal."""
