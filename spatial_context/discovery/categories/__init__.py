"""The class graph, learned online, and the memory file that keeps it."""
