"""Files on disk as arrays and scenes."""
