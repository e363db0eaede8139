# One detection of the user's 2D detector.

float32[4] box           # Left, top, right and bottom, in pixels
string[] classes
float32[] scores         # Of each class
