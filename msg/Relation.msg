# Where one object is from another. Objects are indices into the detections of `labels`.

uint32 subject
uint32 landmark
string direction         # "left of", "right of", "in front of", "behind", "on", "above", "under" or "at"
float64 degree           # From 0 to 1
float64 nearness         # From 0 to 1
string text
int32 carrier            # The furniture that the subject is on, or -1
