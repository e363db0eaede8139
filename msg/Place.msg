# A place where an object of some class is likely to be.

geometry_msgs/Point position
float64 probability      # Of its being within the radius
string text
float64 radius
