"""The models of what a user has taught."""
