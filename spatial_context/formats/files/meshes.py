"""Meshes as clouds: the vertices, then samples of the faces if those are large."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Bytes, Cloud, Floats, Ints

# A sample every 4 mm on a table with its things, and every 2 cm in a room.
_SAMPLES = 400_000
# A face is large with this many samples' worth of area. A scanner's mesh has few such faces.
_LARGE_FACE, _MOST_IN_LARGE_FACES = 8, 0.1


def read_mesh(file: BinaryIO) -> Cloud:
    """The parts of a scene are put in their places."""
    import trimesh

    path = Path(file.name)
    try:
        mesh: Any = trimesh.load_scene(path, path.suffix[1:].lower(), process=False).to_geometry()
        vertices = Cloud(np.array(mesh.vertices), _vertex_colors(mesh))
    except Exception as error:  # Each of its formats fails in ways of its own.
        raise InputError(f"not a mesh, or a damaged one: {error}") from error
    if not len(vertices.points):
        raise InputError("not a mesh, or a damaged one: it has no vertices")
    if not hasattr(mesh, "faces"):
        return vertices
    return with_sampled_faces(vertices, np.array(mesh.faces))


def with_sampled_faces(vertices: Cloud, triangles: Ints) -> Cloud:
    """Adds points evenly, and always the same ones, unless the vertices are dense already."""
    if triangles.size and not 0 <= triangles.min() <= triangles.max() < len(vertices.points):
        raise InputError("damaged: a face names a vertex that is not there")
    first, second, third = vertices.points[triangles.T]
    areas = np.nan_to_num(np.linalg.norm(np.cross(second - first, third - first), axis=1), posinf=0)
    total = areas.sum(dtype=float)
    if areas[areas > _LARGE_FACE * total / _SAMPLES].sum() <= _MOST_IN_LARGE_FACES * total:
        return vertices
    places = (np.arange(_SAMPLES) + 0.5) * total / _SAMPLES
    corners = triangles[areas.cumsum(dtype=float).searchsorted(places)]
    shares = np.random.default_rng(0).dirichlet((1, 1, 1), _SAMPLES)

    def extended(values: Floats) -> Floats:
        return np.vstack([values, np.einsum("nk,nkc->nc", shares, values[corners])])

    colors = None if vertices.colors is None else extended(vertices.colors).round().astype(np.uint8)
    return Cloud(extended(vertices.points), colors)


def _vertex_colors(mesh: Any) -> Bytes | None:
    visual = mesh.visual.to_color() if mesh.visual.kind == "texture" else mesh.visual
    colors = np.array(visual.vertex_colors if visual.kind else [])
    varied = colors.shape == (len(mesh.vertices), 4) and (colors != colors[:1]).any()
    return colors[:, :3].copy() if varied else None
