# A level surface that things stand on, in an upright frame.

int64 id
float64 height
bool floor

# The id of the object whose top or shelf it is; 0 for none.
int64 object

# x, y: the direction from the surface toward whoever uses it. Empty if not yet known.
float64[] front

# x, y of each corner of the part that was seen, counter-clockwise. Empty if not known.
float64[] outline
