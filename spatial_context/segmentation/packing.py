"""Packing the patches, and all that is known of them, as the `Parts` that discovery takes."""

from dataclasses import replace

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Cloud, Floats, Ints, Parts
from spatial_context.geometry.algorithms.vectors import take_transformed
from spatial_context.geometry.parts import PART_CUES
from spatial_context.segmentation.patches.contacts import PatchContacts
from spatial_context.segmentation.patches.local_shape import LocalShape
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import NONE, Samples, unsigned
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.saliency import Saliency
from spatial_context.segmentation.structure.supports import SupportMap
from spatial_context.segmentation.structure.upright import Upright
from spatial_context.segmentation.structure.walls import FAR, WallCues

# Parts travel in a message, so a patch of n samples keeps only this many times the root of n.
KEPT_PER_ROOT = 6


def empty_parts(cloud: Cloud, preset: str, upright: Upright, notes: tuple[str, ...]) -> Parts:
    """What is known of the scan as a whole."""
    parts = Parts.empty(preset, upright.sensor_pose, upright.anchored, cloud.stamp)
    return replace(parts, notes=upright.notes + notes, frame=cloud.frame)


def pack_parts(
    empty: Parts,
    samples: Samples,
    shape: LocalShape,
    patches: Patches,
    geometry: PatchGeometry,
    support_map: SupportMap,
    cues: Floats,
    saliency: Floats,
    contacts: PatchContacts,
) -> tuple[Parts, Ints]:
    """Fill ``empty`` with a part for each patch. Also gives the input point of each kept sample."""
    counts = np.minimum(patches.sizes, (KEPT_PER_ROOT * np.sqrt(patches.sizes)).astype(np.int64))
    starts = np.append(0, counts.cumsum()).astype(np.int32)
    kept = _thin_evenly(patches, counts, starts)
    rotation, table = geometry.to_upright[:3, :3].copy(), (len(kept), 3)
    parts = replace(
        empty,
        points=take_transformed(geometry.to_upright, samples.points, kept, np.empty(table)),
        normals=take_transformed(rotation, shape.normals, kept, np.empty(table, np.float32)),
        colors=samples.colors.take(kept, axis=0) if len(samples.colors) else empty.colors,
        starts=starts,
        areas=geometry.areas.astype(np.float32),
        outlines=geometry.extents.corners,
        spans=np.column_stack([geometry.extents.bottoms, geometry.extents.tops]),
        saliency=saliency.astype(np.float32),
        piece_of=support_map.piece_of,
        truncated=geometry.truncated,
        cues=cues,
        contacts=contacts.pairs,
        contact_cues=contacts.cues,
        supports=support_map.supports,
    )
    return parts, samples.source.take(kept)


def part_cues(
    patches: Patches,
    geometry: PatchGeometry,
    support_map: SupportMap,
    walls: WallCues,
    saliency: Saliency,
) -> Floats:
    """(P, len(PART_CUES)) float32: all that grouping is told of each patch's place in the room."""
    on_floor = support_map.piece_of == (support_map.floor.id if support_map.floor else NONE)
    cues = {
        "protrusion": patches.protrusion / patches.spacing,
        "local_saliency": saliency.local,
        "global_saliency": saliency.global_,
        "blended_saliency": saliency.blend,
        "above_support": np.minimum(support_map.height, FAR),
        "beside_support": np.minimum(support_map.aside, FAR),
        "floor": on_floor,
        "support": (support_map.piece_of > 0) & ~on_floor,
        "spacing": patches.spacing,
        "tolerance": patches.tolerance,
        "bend": patches.bend,
        "facing": geometry.facing,
        "cut_above": geometry.cut_above,
        "veil": geometry.veil,
        **walls._asdict(),
    }
    return np.array([cues[name] for name in PART_CUES], np.float32).T.copy()


@kernel
def _thin_evenly(patches: Patches, counts: Ints, starts: Ints) -> Ints:
    """The kept samples, patch after patch, picked as Bresenham's line picks its steps."""
    kept, places = np.empty(starts[-1], np.int32), starts.copy()
    sizes, credit = patches.sizes, patches.sizes // 2
    for sample in range(len(patches.of_sample)):
        if patches.of_sample[sample] == NONE:
            continue
        patch = unsigned(patches.of_sample[sample])
        credit[patch] += counts[patch]
        if credit[patch] >= sizes[patch]:
            credit[patch] -= sizes[patch]
            kept[places[patch]] = sample
            places[patch] += 1
    return kept
