"""From samples to nearly planar patches, and the contacts between those."""
