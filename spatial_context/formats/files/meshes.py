"""Meshes as clouds, through trimesh: the vertices, then samples of the faces if those are large."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Bytes
from spatial_context.geometry.cloud import Cloud

# A sample every 4 mm on a table with its things, and every 2 cm in a room.
_SAMPLES = 400_000
# A face is large with this many samples' worth of area. A scanner's mesh has few such faces.
_LARGE_FACE, _MOST_IN_LARGE_FACES = 16, 0.1


def read_mesh(file: BinaryIO) -> Cloud:
    """The same file always gives the same points. The parts of a scene are put in their places."""
    import trimesh

    path = Path(file.name)
    try:
        scene = trimesh.load_scene(path, path.suffix[1:].lower(), process=False)
        mesh: Any = scene.to_geometry()
        vertices, colors = np.array(mesh.vertices), _vertex_colors(mesh)
        areas = np.nan_to_num(mesh.area_faces) if hasattr(mesh, "faces") else np.zeros(0)
    except Exception as error:  # Each of its formats fails in ways of its own.
        raise InputError(f"not a mesh, or a damaged one: {error}") from error
    if not len(vertices):
        raise InputError("not a mesh, or a damaged one: it has no vertices")
    large = areas > _LARGE_FACE * areas.sum() / _SAMPLES
    if areas[large].sum() <= _MOST_IN_LARGE_FACES * areas.sum():
        return Cloud(vertices, colors)
    samples, faces = trimesh.sample.sample_surface(mesh, _SAMPLES, areas, seed=0)[:2]
    if colors is not None:
        shares = trimesh.triangles.points_to_barycentric(mesh.triangles[faces], samples)
        blended = np.einsum("nk,nkc->nc", np.nan_to_num(shares), colors[mesh.faces[faces]])
        colors = np.vstack([colors, np.rint(blended).clip(0, 255).astype(np.uint8)])
    return Cloud(np.vstack([vertices, samples]), colors)


def _vertex_colors(mesh: Any) -> Bytes | None:
    visual = mesh.visual.to_color() if mesh.visual.kind == "texture" else mesh.visual
    colors = np.array(visual.vertex_colors if visual.kind else [])
    varied = colors.shape == (len(mesh.vertices), 4) and (colors != colors[:1]).any()
    return colors[:, :3].copy() if varied else None
