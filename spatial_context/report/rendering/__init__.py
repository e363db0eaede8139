"""From points to pixels: samples, a viewpoint, a camera, splats, backdrops, lines, callouts."""
