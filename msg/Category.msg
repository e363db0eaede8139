# A kind of object that discovery has learned.

int64 id
string name              # Empty until a person gives one
int64 examples           # Distinct objects and views that it keeps
int64 sightings
float64[3] size          # Of a typical box
