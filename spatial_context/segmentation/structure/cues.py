"""All that segmentation can tell grouping of each patch's place in the room."""

import numpy as np

from spatial_context.geometry import Floats
from spatial_context.geometry.parts import PART_CUES
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.saliency import adapted_saliency
from spatial_context.segmentation.structure.supports import SupportMap
from spatial_context.segmentation.structure.walls import FAR, wall_cues


def part_cues(
    patches: Patches, geometry: PatchGeometry, support_map: SupportMap
) -> tuple[Floats, Floats]:
    """The (P, len(PART_CUES)) cues, and each patch's adapted saliency."""
    floor = support_map.floor
    walls = wall_cues(patches, geometry, floor.height if floor else geometry.extents.bottoms.min())
    clearance = np.minimum(support_map.height, walls.wall_clearance)
    saliency = adapted_saliency(patches, geometry, clearance)
    on_floor = support_map.piece_of == (floor.id if floor else -1)
    cues = {
        "protrusion": patches.protrusion / patches.spacing,
        "local_saliency": saliency.local,
        "global_saliency": saliency.global_,
        "blended_saliency": saliency.blend,
        "above_support": np.minimum(support_map.height, FAR),
        "beside_support": np.minimum(support_map.aside, FAR),
        "plane_clearance": walls.clearance,
        "wall_clearance": walls.wall_clearance,
        "floor": on_floor,
        "support": (support_map.piece_of > 0) & ~on_floor,
        "plane_area": walls.area,
        "plane_length": walls.length,
        "plane_top": walls.top,
        "plane_behind": walls.behind,
        "spacing": patches.spacing,
        "tolerance": patches.tolerance,
        "bend": patches.bend,
        "facing": geometry.facing,
        "cut_above": geometry.cut_above,
        "veil": geometry.veil,
    }
    return np.array([cues[name] for name in PART_CUES], np.float32).T.copy(), saliency.local
