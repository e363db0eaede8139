# The parts of one scan: P smooth surface patches, thinned to M samples in all.

std_msgs/Header header
Viewpoint viewpoint
string preset               # "all", "desk" or "room"
Support[] supports

float64[] points            # 3 M: x, y, z of each sample, part after part
float32[] normals           # 3 M
uint8[] colors              # 3 M: red, green, blue. Empty if the scan has no colour

int32[] starts              # P + 1: part p has the samples from starts[p] up to starts[p + 1]
float32[] areas             # P: square metres
float32[] saliency          # P: from 0 to 1
float64[] outlines          # 32 P: x, y of 16 outermost points, counter-clockwise from east
float64[] spans             # 2 P: bottom and top
int32[] piece_of            # P: the id of the support that the part is a piece of, 0 for none
float32[] cues              # A row for each part, as PART_CUES in geometry/parts.py lists them
uint8[] truncated           # P: 1 if the part reaches the edge of the view

int32[] contacts            # 2 C: pairs of parts that touch or nearly do
float32[] contact_cues      # A row for each contact, as CONTACT_CUES lists them

# The rest is empty without a camera.
uint32 photo_width
uint8[] photo               # Red, green, blue of each pixel, row after row
int16[] pixels              # 2 M: column and row of each sample in the photo; -1 if it is not in it

string embedding_model      # Embeddings can be compared only if they agree in this
float32[] embedding         # A row of the image model's features for each part

ImageDetection[] detections
float32[] detection_shares  # A row for each part: the share of it that is in each detection
float32[] image_extents     # 4 P: each part's box in the detector's image
