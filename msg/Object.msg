# An upright box, and what discovery knows of it.

int64 NONE=-1

int64 id                # Lasts from scan to scan
float64[3] center
float64[3] size         # Full extents along the box's own axes
float64 yaw             # Counter-clockwise
bool truncated          # The edge of the view cuts it off

int64 support           # The id of the surface that it stands on, or NONE
int64 local_class       # Shared by objects of one kind within this scan, or NONE
int64 category          # Shared by objects of one kind across scans; NONE until seen twice

string[] shape_classes  # The likeliest built-in classes by its shape and colour
float64[] shape_scores  # Their probabilities

string embedding_model  # Embeddings can be compared only if they agree in this
float32[] embedding     # The image model's features, of unit length. Empty without one
uint8[] crop            # Its part of the photo, as JPEG. Empty without one
