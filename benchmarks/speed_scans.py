"""Scans from 320×240 to a five-million-point room, through the library and through ``run``."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table, run_sections
from benchmarks.timing import CLOCK_NAME, median_ms, peak_megabytes, timed
from benchmarks.workloads import REPORTING_SEED, command, depth_frames, scratch, typical
from spatial_context import simulation
from spatial_context.discovery import group_parts
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.truth import LabelledScan
from spatial_context.pipeline import Pipeline
from spatial_context.report.picture import draw_scan
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.settings import Settings
from spatial_context.simulation import Camera

CAMERAS = {f"{w}×{h}": Camera(w, h) for w, h in [(320, 240), (640, 480), (1280, 720), (1920, 1080)]}
FRAMES = 9
ROOM_POINTS = 5_000_000
FILE_POINTS = 1_000_000

Row = Sequence[object]


def library(_: Path) -> None:
    def rows() -> Iterator[Row]:
        for name, camera in CAMERAS.items():
            drive = list(simulation.drive_scans(REPORTING_SEED, FRAMES, camera))
            yield _stage_row(f"Desk, {name}", drive, "desk")
            yield _stage_row("The same, unorganised", map(_unorganised, drive), "desk")
        yield _stage_row("Office, laser", simulation.office_scans(REPORTING_SEED, FRAMES), "room")
        room = simulation.fused_room(REPORTING_SEED, ROOM_POINTS)
        yield from (_stage_row(f"Fused room, `{it}`", [room] * 3, it) for it in ("room", "desk"))

    stages = ["Segment", "Group", "Per-point ids", "Categories", "Labels", "All"]
    header = ["Input", "Points", "Objects", *stages, "Copying the cloud", "Picture", "Peak MB"]
    print_table(f"Library, on simulated scans: median ms ({CLOCK_NAME})", header, rows())


def formats(_: Path) -> None:
    import open3d

    cloud = simulation.fused_room(REPORTING_SEED, FILE_POINTS).cloud
    theirs = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(cloud.points.astype(float)))
    theirs.colors = open3d.utility.Vector3dVector(cloud.colors / 255)

    def row(name: str, path: Path, **how: bool) -> Row:
        open3d.io.write_point_cloud(str(path), theirs, **how)
        ours = partial(read_cloud, path)
        peer = median_ms(partial(open3d.io.read_point_cloud, str(path)), 1)
        return name, path.stat().st_size / 2**20, median_ms(ours, 3), peer, peak_megabytes(ours)

    def rows(folder: Path) -> Iterator[Row]:
        yield row("PCD, binary", folder / "a.pcd")
        yield row("PCD, compressed", folder / "a.pcd", compressed=True)
        yield row("PCD, text", folder / "a.pcd", write_ascii=True)
        yield row("PLY, binary", folder / "a.ply")
        yield row("PLY, text", folder / "a.ply", write_ascii=True)
        yield row("XYZ", folder / "a.xyz")
        depth_frames(folder / "frame", Camera(), 1)
        path = next(folder.glob("frame/*_depth.png"))
        ours = partial(read_cloud, path, ReadOptions(intrinsics=Camera().intrinsics))
        size = path.stat().st_size / 2**20
        yield "640×480 depth PNG with colour", size, median_ms(ours), None, peak_megabytes(ours)

    with scratch() as folder:
        header = ["Format", "File MB", "Ours, ms", "Open3D, ms", "Peak MB"]
        print_table(f"Reading {FILE_POINTS:,} points ({CLOCK_NAME})", header, rows(folder))


def commands(data: Path) -> None:
    def run(name: str, out: Path, *words: object) -> Row:
        whole = typical("run", *words, "--out", out)
        bare = command("run", *words, "--out", out, "--pictures", "none", "--no-point-labels")
        scans = len((out / "scans.jsonl").read_text("utf-8").splitlines())
        return name, scans, whole.seconds, whole.megabytes, bare.seconds

    def rows(folder: Path) -> Iterator[Row]:
        out, seed = folder / "out", ("--seed", REPORTING_SEED)
        for name, camera in CAMERAS.items():
            yield run(f"`run`, simulated {name}", out, *depth_frames(folder / name, camera, FRAMES))
        yield run(
            "`run`, real `kitchen`", out, data / "kitchen", "--intrinsics", 585, 585, 320, 240
        )
        yield run("`run`, real `pcd`", out, data / "pcd")
        for scene, scans, size in ("offices", 60, ()), ("fused-room", 1, ("--points", ROOM_POINTS)):
            made = command("simulate", scene, *size, *seed, "--out", folder / scene)
            yield f"`simulate {scene}`", scans, made.seconds, made.megabytes, None
            yield run("`run` on that", out, folder / scene, "--preset", "room")

        memory = ("--memory", folder / "memory.db")
        offices = (folder / "offices", "--preset", "room")
        for name, words in [
            ("`run` on the offices, with `--memory`", ("run", *offices, *memory, "--out", out)),
            (
                "`categories list`, pictured",
                ("categories", "list", *memory, "--picture", out / "a.png"),
            ),
            ("`evaluate discovery`", ("evaluate", "discovery", *offices)),
        ]:
            usage = command(*words)
            yield name, 60, usage.seconds, usage.megabytes, None

    with scratch() as folder:
        header = ["Command", "Scans", "Seconds", "Peak MB", "Without pictures and labels, s"]
        title = f"Commands, with start-up, files, pictures and the report ({CLOCK_NAME})"
        print_table(title, header, rows(folder))


def _stage_row(name: str, scans: Iterable[LabelledScan], preset: str) -> Row:
    settings = Settings(SegmentationParameters(preset=preset))
    times = []
    with Pipeline(settings) as pipeline, scratch() as folder:
        for cloud in (scan.cloud for scan in scans):
            segmentation, segmenting = timed(partial(segment, cloud, settings.segmentation))
            parts = segmentation.parts
            groups, grouping = timed(partial(group_parts, parts, settings.discovery))
            _, spreading = timed(partial(segmentation.spread, groups.object_of_part))
            scene, discovering = timed(partial(pipeline.discovery.observe, parts, groups))
            _, labelling = timed(partial(pipeline.labeller.observe, scene))
            stages = [segmenting, grouping, spreading, discovering, labelling]
            times.append([*stages, sum(stages), timed(cloud.points.copy)[1]])
        megabytes = peak_megabytes(partial(pipeline.process, cloud))
        result = pipeline.process(cloud)
        draw = partial(draw_scan, folder / "a.png", cloud, result.scene, result.point_ids)
        picture = median_ms(draw, 1)
    size = f"{cloud.points.size // 3:,}", len(scene.objects)
    return name, *size, *np.median(times, axis=0).tolist(), picture, megabytes


def _unorganised(scan: LabelledScan) -> LabelledScan:
    cloud = scan.cloud
    loose = Cloud(cloud.points.reshape(-1, 3), cloud.colors.reshape(-1, 3), cloud.pose, cloud.up)
    return replace(scan, cloud=loose)


if __name__ == "__main__":
    run_sections(__doc__, {"library": library, "formats": formats, "commands": commands})
