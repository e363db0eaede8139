"""Names the boxes of a scene."""

from dataclasses import replace

import numpy as np

from spatial_context.context.bank import Bank
from spatial_context.context.builtin import builtin_examples
from spatial_context.context.examples import Examples
from spatial_context.context.layout import HEIGHT, LENGTH, WIDTH
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.surfaces import with_supports
from spatial_context.geometry.scene import Scene


class Labeller:
    def __init__(
        self, bank: Bank | None = None, parameters: ContextParameters | None = None
    ) -> None:
        self.bank = bank
        self.parameters = parameters or ContextParameters()
        self._cached: tuple[int, Examples] | None = None

    def examples(self) -> Examples:
        """All that labels come from. The same object for as long as nothing changes."""
        if self.bank is None or not len(self.bank):
            return builtin_examples()
        if self._cached is None or self._cached[0] != self.bank.revision:
            self._cached = self.bank.revision, self.bank.examples()
        return self._cached[1]

    def label(self, scene: Scene) -> Scene:
        examples = self.examples()
        sides = np.sort(examples.layout[:, [LENGTH, WIDTH]])
        sizes = np.log(np.column_stack([sides, examples.layout[:, HEIGHT]]))[examples.label >= 0]
        labels = examples.label[examples.label >= 0]
        scene = with_supports(scene)
        objects = list(scene.objects)
        for index, found in enumerate(objects):
            if found.support is not None and not found.confirmed:
                size = np.log([*sorted(found.box.size[:2]), found.box.size[2]])
                votes = np.bincount(labels[np.argsort(((sizes - size) ** 2).sum(axis=1))[:15]])
                name, score = examples.classes[votes.argmax()], float(votes.max() / votes.sum())
                objects[index] = replace(found, label=name, score=score)
        return replace(scene, objects=tuple(objects))

    def observe(self, scene: Scene) -> Scene:
        return self.label(scene)

    def reset(self) -> None:
        self._cached = None

    def snapshot(self) -> object:
        return None

    def restore(self, snapshot: object) -> None:
        del snapshot
