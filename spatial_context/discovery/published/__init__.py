"""The batch method of Shin, Triebel and Siegwart, as published. Loads scikit-learn."""

# The paper works on furniture in metres. Its lengths shrink by this for things on desks.
LENGTH_UNIT = {"all": 0.2, "room": 1.0, "desk": 0.2}
