"""Folders of depth images, with their colour, poses and camera. Start at `frames.py`."""
