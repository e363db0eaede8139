# The objects of one scan, in the order of the Detection3DArray of the same stamp on `boxes`.

std_msgs/Header header
Viewpoint viewpoint
Support[] supports
Object[] objects
