# One scan as the map needs it. discovery_node sends seven a second at most.

Parts parts
Objects objects
vision_msgs/Detection3DArray boxes
int32[] object_of_part   # For each part: its place in `objects`, from 1, or 0 for none
