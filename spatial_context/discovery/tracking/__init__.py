"""Lasting ids: which object of this scan is which of the scans before."""
