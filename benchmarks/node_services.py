"""The sections of `benchmarks.nodes` that call services."""

import random
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray

from benchmarks.node_rig import STAGES, Rig, wait_for
from benchmarks.node_streams import RATE, arrivals, send
from benchmarks.tables import at_most, print_table
from spatial_context import srv
from spatial_context.context import Bank
from spatial_context.discovery import Discovery
from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import Placement, boxes_message
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.scene import Scene
from spatial_context.nodes.conversions.builders import make
from spatial_context.warm_up import sample_scene

CALLS = 9
MAP = Placement("map", 1, np.eye(4))


def kills(folder: Path, clouds: list[PointCloud2], rounds: int) -> None:
    """Each round ends with SIGKILL while a cloud, a scene and a name are on their way."""
    chance, numbers, frames = random.Random(0), count(1), cycle(clouds)
    memory, bank = folder / "memory.sqlite", folder / "bank.sqlite"
    lesson = {
        "boxes": boxes_message(make, sample_scene(), MAP),
        "labels": ["Monitor", "Keyboard", "Mug", "Mug"],
    }
    taught: set[str] = set()
    names, lost, unopened = 0, 0, 0
    for _ in range(rounds):
        with Rig(folder) as rig:
            rig.start(*STAGES, memory=memory, bank=bank)
            driver = rig.node.create_publisher(PointCloud2, "points", 5)
            rig.wait_until_ready("segmentation_node", "discovery_node")
            category = _first_category(rig, driver, frames)
            for _ in range(chance.randint(1, 8)):
                send(driver, next(frames))
                name = f"{next(numbers):06}"
                _succeed(rig, srv.Teach, "ccs_node/teach", scene=name, **lesson)
                taught.add(name)
                _succeed(
                    rig, srv.NameCategory, "discovery_node/name_category", id=category, name=name
                )
                names += 1
            send(driver, next(frames))
            unanswered = f"{next(numbers):06}"
            rig.client(srv.Teach, "ccs_node/teach").call_async(
                srv.Teach.Request(scene=unanswered, **lesson)
            )
            rig.client(srv.NameCategory, "discovery_node/name_category").call_async(
                srv.NameCategory.Request(id=category, name=unanswered)
            )
            time.sleep(chance.uniform(0, 0.02))
            for node in chance.sample(STAGES, len(STAGES)):
                rig.processes[node].stop(signal.SIGKILL)
            try:
                with Bank(bank) as stored, Discovery(memory) as discovery:
                    lost += len(taught - {scene.name for scene in stored.scenes()})
                    kept = {it.id: it.name for it in discovery.categories()}
                    lost += kept.get(discovery.catalogue.resolve(category)) not in (
                        name,
                        unanswered,
                    )
            except InputError:
                unopened += 1
    print_table(
        "Kills of the three nodes during discovery, teaching and naming",
        (
            "Kills of each",
            "Acknowledged scenes and names",
            "Lost",
            "Stores that did not open",
            "Target",
        ),
        [(rounds, len(taught) + names, lost, unopened, at_most(lost + unopened, 0))],
    )


def services(folder: Path, clouds: list[PointCloud2], data: Path) -> None:
    desks = read_scenes(data / "kth" / "scenes.jsonl")
    with Bank(folder / "bank.sqlite", create=True) as bank:
        bank.teach(desks)
    scenes = [_side_by_side(desks, size) for size in (2, 10, 50, 200)]

    def ccs_rows(rig: Rig) -> Iterator[tuple[object, ...]]:
        requests = [{"boxes": boxes_message(make, scene, MAP)} for scene in scenes]
        lessons = [
            {**request, "labels": [it.label for it in scene.objects], "scene": "lesson"}
            for request, scene in zip(requests, scenes, strict=True)
        ]
        for kind, name, calls in (
            (srv.Label, "label", requests),
            (srv.Describe, "describe", requests),
            (srv.Search, "search", [{**it, "label": "Mouse"} for it in requests]),
            (srv.Anomalies, "anomalies", requests),
            (srv.Teach, "teach", lessons),
            (srv.Teach, "correct", lessons),
        ):
            yield (name, *(_round_trip(rig, kind, f"ccs_node/{name}", **it) for it in calls))

    with Rig(folder) as rig:
        arrivals(rig, Detection3DArray, "labels")
        rig.start(*STAGES, bank=folder / "bank.sqlite")
        rig.wait_until_ready(*STAGES)
        header = ("Service", *(f"{len(scene.objects)} boxes" for scene in scenes))
        print_table(
            f"ccs_node with {len(desks)} scenes in its bank: ms a call", header, ccs_rows(rig)
        )
        category = _first_category(rig, rig.publisher(PointCloud2, "points"), cycle(clouds))
        calls = (
            (srv.ListCategories, "list_categories", {}),
            (srv.NameCategory, "name_category", {"id": category, "name": "Box"}),
            (Trigger, "reset", {}),
        )
        print_table(
            "discovery_node: ms a call",
            ("Service", "ms"),
            (
                (name, _round_trip(rig, kind, f"discovery_node/{name}", **it))
                for kind, name, it in calls
            ),
        )


def _first_category(rig: Rig, driver: Any, frames: Iterator[PointCloud2]) -> int:
    def categories() -> list[Any]:
        send(driver, next(frames))
        time.sleep(1 / RATE)
        return rig.call(srv.ListCategories, "discovery_node/list_categories").categories

    return min(it.id for it in wait_for(categories, "a category"))


def _side_by_side(desks: list[Scene], size: int) -> Scene:
    """So many boxes, from desks that stand five metres apart."""
    objects = [
        replace(it, box=replace(it.box, center=tuple(np.add(it.box.center, (5 * number, 0, 0)))))
        for number, desk in enumerate(desks[:size])
        for it in desk.objects
    ]
    return Scene(tuple(objects[:size]))


def _succeed(rig: Rig, kind: Any, service: str, /, **fields: Any) -> None:
    answer = rig.call(kind, service, **fields)
    if not answer.success:
        raise RuntimeError(f"{service}: {answer.message}")


def _round_trip(rig: Rig, kind: Any, service: str, /, **fields: Any) -> float:
    """Median wall time, with the conversion of messages at both ends."""
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        _succeed(rig, kind, service, **fields)
        times.append(1000 * (time.perf_counter() - began))
    return median(times)
