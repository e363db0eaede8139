# How the upright frame (z up) of a message's coordinates lies.

# The upright frame in the frame of the message's header. The identity when tf gives a fixed frame.
geometry_msgs/Pose origin

# From the sensor's frame to the upright one: a 4x4 matrix, row after row.
float64[16] sensor_pose

# The upright frame stays put from scan to scan.
bool anchored

# Changes when the stream starts anew: time has jumped back, or the fixed frame is another.
int64 epoch
