"""The commands that make data, and measure or fit the methods on it."""
