"""One lasting record for each thing: what is here, where it is, and what has changed."""

from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.object_map import ObjectMap
from spatial_context.mapping.records.map_record import Change, MapRecord

__all__ = ["Change", "Keyframe", "MapRecord", "ObjectMap"]
