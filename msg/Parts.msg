# The salient parts of one scan: P smooth surface patches, thinned to M samples in all.

std_msgs/Header header
Viewpoint viewpoint
string preset            # "desk" or "room"
Support[] supports

float64[] points         # 3 M: x, y, z of each sample, part after part
float32[] normals        # 3 M
uint8[] colors           # 3 M: red, green, blue. Empty if the scan has no colour

int32[] starts           # P + 1: part p has the samples from starts[p] up to starts[p + 1]
float32[] areas          # P: square metres
float32[] saliency       # P: from 0 to 1
int32[] support          # P: the id of the surface beneath, 0 for none
uint8[] truncated        # P: 1 if the part reaches the edge of the view

int32[] contacts         # 2 C: pairs of parts that touch or nearly do
float32[] affinity       # C: above 0, the contact looks like the inside of one object
