"""The batch method of Shin, Triebel and Siegwart, as published. Loads scikit-learn."""
