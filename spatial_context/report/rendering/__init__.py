"""From points to pixels: thinning, a pinhole camera, splats, backdrops, lines and callouts."""
