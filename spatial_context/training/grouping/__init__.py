"""Fitting the scorers of merges and of whole things to labelled scans."""
