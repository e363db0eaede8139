# A thing in the map has moved, is new or has gone.

std_msgs/Header header           # The stamp is that of the scan that showed it
string change                    # "moved", "new" or "gone"
int64 id
string label
geometry_msgs/Point center       # Where it is, or was last
geometry_msgs/Point was          # Where it moved from; else the same as center
