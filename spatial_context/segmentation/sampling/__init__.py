"""From a cloud of any kind to surface samples, and from those to planar patches."""
