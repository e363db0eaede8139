"""Parts in; objects with lasting ids and categories out."""

from functools import partial
from typing import Any

from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

from spatial_context.appearance import WordParameters, WordScorer, photo_notes
from spatial_context.common.node_parameters import AUTOMATIC, MemoryParameters
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.discovery.grouping import grouping_notes
from spatial_context.formats.ros.result_messages import boxes_message
from spatial_context.mapping.keyframe import is_keyframe
from spatial_context.msg import Keyframe, Objects, Parts
from spatial_context.nodes.base.id_file import IdFile
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.conversions.builders import copy_of, make
from spatial_context.nodes.conversions.map_messages import keyframe_message
from spatial_context.nodes.conversions.objects_message import objects_message
from spatial_context.nodes.conversions.parts_message import parts_of
from spatial_context.nodes.conversions.viewpoint import placement_of
from spatial_context.report.overlays import category_cloud
from spatial_context.srv import ForgetCategory, ListCategories, MergeCategories, NameCategory
from spatial_context.warm_up import warm_discovery


class DiscoveryNode(StageNode):
    def __init__(self) -> None:
        super().__init__("discovery_node")
        parameters, files = self.parameters[DiscoveryParameters], self.parameters[MemoryParameters]
        forgetful = parameters.method == "published" and files.memory in (AUTOMATIC, "")
        memory = None if forgetful else self.store_path(files.memory, "memory.sqlite")
        self._ids = IdFile(self.store_path(files.id_file, "ids"))
        self._discovery = self.stores.enter_context(Discovery(memory, parameters, self._ids.first))
        self._words = WordScorer(self.parameters[WordParameters])
        self._objects = self.output(Objects, "objects")
        self._boxes = self.output(Detection3DArray, "boxes")
        self._keyframes = self.create_publisher(Keyframe, "keyframes", 10)
        self._last_keyframe = 0
        self._overlay = self.create_publisher(PointCloud2, "objects_cloud", 1)
        warm_discovery(self._discovery.parameters)

        self.listen_for_scans(Parts, "parts", partial(self.submit, self._discover))
        self.serve(ListCategories, "list_categories", self._list)
        self.serve(
            NameCategory, "name_category", lambda it, _: self._discovery.name(it.id, it.name)
        )
        self.serve(MergeCategories, "merge_categories", self._merge)
        self.serve(ForgetCategory, "forget_category", lambda it, _: self._discovery.forget(it.id))
        self.start()

    def configure(self) -> None:
        self._discovery.parameters = self.parameters[DiscoveryParameters]

    def reset(self) -> None:
        self._discovery.reset()
        self._words.reset()

    def _discover(self, message: Parts) -> None:
        parts, place = parts_of(message), placement_of(message)
        self.follow_epoch(place.epoch)
        grouping = group_parts(parts, self._discovery.parameters)
        scene = self._words.observe(self._discovery.observe(parts, grouping))
        if self._words.names:
            self.health.note(*photo_notes(parts))
        self._ids.reserve(max((found.id or 0 for found in scene.objects), default=0))
        self.health.note(*grouping_notes(parts, grouping, self._discovery.parameters))
        if fault := self._discovery.memory.fault:
            self.health.note(f"{fault}; what is learned now will be lost at a restart")
        # In this order, so that ccs_node has the objects by the time their boxes come.
        objects, boxes = objects_message(scene, place), boxes_message(make, scene, place)
        self._objects.publish(objects)
        self._boxes.publish(boxes)
        is_due = is_keyframe(place.stamp, self._last_keyframe)
        if is_due and self._keyframes.get_subscription_count():
            self._last_keyframe = place.stamp
            self._keyframes.publish(keyframe_message(message, objects, boxes, grouping))
        if self._overlay.get_subscription_count():
            self._overlay.publish(category_cloud(make, parts, grouping, scene, place))

    def _list(self, _request: Any, response: Any) -> None:
        response.categories = [
            copy_of(it, "spatial_context/Category", name=it.name or "", size=[*map(float, it.size)])
            for it in self._discovery.categories()
        ]

    def _merge(self, request: Any, response: Any) -> None:
        response.id = int(self._discovery.merge(request.first, request.second))
