"""The commands that take scene files: teaching, naming and asking."""
