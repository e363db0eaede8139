"""Class names, the evidence for them, and the labels that come of probabilities."""
