"""Things as simple solids, and what a ray meets among them."""
