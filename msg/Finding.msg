# A thing in the map, or a guess at where one may be.

int64 id                         # 0 for a guess at a place where the map has nothing
string label
float64 score
bool guess                       # It was not seen there, or not named so
bool in_view
builtin_interfaces/Time last_seen
geometry_msgs/PoseStamped pose   # Of its box's centre
geometry_msgs/Vector3 size
bool approachable                # False if no floor that was seen near it has room for the robot
geometry_msgs/PoseStamped approach   # On free floor, facing it: a goal for Nav2
string text
