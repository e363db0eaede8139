"""The room around the things: up, the floor, walls, supports, and what stands out from them."""
