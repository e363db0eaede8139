"""Pictures of scans and categories, and the page on which a run is reviewed."""
