"""A folder of scans with their ground truth, as ``simulate`` writes it.

``truth.jsonl`` is a scene file with a line for each scan. It names the scan's file as
``source``, and as ``labels`` a ``.npy`` file with the instance of each point.
"""

from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from PIL import Image

from spatial_context.errors import InputError, naming
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import MILLIMETRES, Intrinsics
from spatial_context.formats.scene_files import scene_to_json
from spatial_context.geometry import Cloud, Ints, LabelledScan, Scene

INDEX = "truth.jsonl"
JPEG_QUALITY = 92


def write_scan(folder: Path, scan: LabelledScan, intrinsics: Intrinsics | None) -> None:
    """A depth image with its colour and pose if there are intrinsics, else a PCD file."""
    if intrinsics:
        source = _write_depth_frame(folder, scan.name, scan.cloud)
        write_truth(folder, scan, source=source, intrinsics=astuple(intrinsics))
    else:
        write_truth(folder, scan, source=_write_pcd(folder, scan.name, scan.cloud))


def write_truth(folder: Path, scan: LabelledScan, **fields: object) -> None:
    """Add the scan to the folder's index, with further ``fields``."""
    labels = f"{scan.name}_truth.npy"
    np.save(folder / labels, scan.truth.astype(np.uint16).ravel())
    scene = scan.scene or Scene(name=scan.name)
    objects = tuple(
        replace(found, extra={"optional": True}) if found.id in scan.optional else found
        for found in scene.objects
    )
    scene = replace(scene, objects=objects, extra={**fields, "labels": labels})
    with (folder / INDEX).open("a", encoding="utf-8") as index:
        print(scene_to_json(scene), file=index)


def read_scan(folder: Path, scene: Scene) -> LabelledScan:
    """The scan that one line of the folder's index describes."""
    if not {"source", "labels"} <= scene.extra.keys():
        raise InputError(f"{folder / INDEX}: scene '{scene.name}' names no source and labels")
    camera = scene.extra.get("intrinsics")
    options = ReadOptions(intrinsics=Intrinsics(*camera) if camera else None)
    cloud = read_cloud(folder / scene.extra["source"], options)
    if cloud.pose is not None:
        cloud = replace(cloud, up=(0.0, 0.0, 1.0))
    truth = read_truth(folder / scene.extra["labels"], cloud)
    objects = {found.id: found for found in scene.objects if found.id}
    classes = {id_: found.label for id_, found in objects.items() if found.label}
    optional = frozenset(id_ for id_, found in objects.items() if found.extra.get("optional"))
    return LabelledScan(scene.name, cloud, truth, classes, optional, scene)


def read_truth(path: Path, cloud: Cloud) -> Ints:
    """The instance of each of the cloud's points, from a ``.npy`` file or an image."""
    with naming(path):
        try:
            truth = np.load(path) if path.suffix == ".npy" else np.array(Image.open(path))
            return truth.astype(np.int32).reshape(cloud.points.shape[:-1]).clip(min=0)
        except (EOFError, ValueError) as error:
            raise InputError(f"not one label for each point: {error}") from error


def _write_depth_frame(folder: Path, name: str, cloud: Cloud) -> str:
    depth = np.rint(MILLIMETRES * cloud.points[..., 2]).astype(np.uint16)
    Image.fromarray(depth).save(folder / f"{name}_depth.png", compress_level=1)
    if cloud.colors is not None:
        Image.fromarray(cloud.colors).save(folder / f"{name}_color.jpg", quality=JPEG_QUALITY)
    if cloud.pose is not None:
        np.savetxt(folder / f"{name}_pose.txt", cloud.pose)
    return f"{name}_depth.png"


def _write_pcd(folder: Path, name: str, cloud: Cloud) -> str:
    from pypcd4 import Encoding, PointCloud

    if cloud.colors is None:
        records = PointCloud.from_xyz_points(cloud.points)
    else:
        packed = PointCloud.encode_rgb(cloud.colors)
        records = PointCloud.from_xyzrgb_points(np.column_stack([cloud.points, packed]))
    records.save(folder / f"{name}.pcd", Encoding.BINARY)
    return f"{name}.pcd"
