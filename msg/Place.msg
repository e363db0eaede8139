# A place where an object of some class is likely to be.

geometry_msgs/Point position
float64 probability
string text
