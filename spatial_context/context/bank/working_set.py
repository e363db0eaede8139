"""The scenes that labels come from. There are few enough to cost the same at any size of bank."""

import sqlite3
from dataclasses import replace
from itertools import chain

import numpy as np

from spatial_context.context.bank.scene_records import unpacked
from spatial_context.context.examples import Examples, no_examples
from spatial_context.context.layout.arrangement import concatenated, starts_of

# They are the newest, a fixed random draw of the rest, and the newest of every class.
NEWEST_SCENES = 300
DRAWN_SCENES = 500
SCENES_PER_CLASS = 20

_WORKING_SET = f"""
    WITH newest AS (SELECT id FROM scenes ORDER BY id DESC LIMIT {NEWEST_SCENES})
    SELECT id, name FROM scenes WHERE id IN (
        SELECT id FROM newest
        UNION SELECT id FROM (
            SELECT id FROM scenes INDEXED BY scenes_by_lot
            WHERE id < (SELECT min(id) FROM newest) ORDER BY lot LIMIT {DRAWN_SCENES})
        UNION SELECT scenes.id FROM classes CROSS JOIN scenes ON scenes.id IN (
            SELECT DISTINCT scene FROM examples WHERE class = classes.id
            ORDER BY scene DESC LIMIT {SCENES_PER_CLASS})
    ) ORDER BY id"""


class WorkingSet:
    """Keeps the scenes that it has unpacked, so that a change costs only what is new.

    A scene's boxes never change under its id, and no id that was committed is used again.
    """

    def __init__(self) -> None:
        self._unpacked: dict[int, Examples] = {}

    def read(self, sql: sqlite3.Connection) -> Examples:
        names = dict(sql.execute(_WORKING_SET))
        query = "SELECT boxes, detail FROM scenes WHERE id = ?"
        self._unpacked = {
            key: self._unpacked.get(key) or unpacked(*sql.execute(query, (key,)).fetchone())
            for key in names
        }
        scenes = list(self._unpacked.values())
        examples = concatenated(scenes or [no_examples()])

        classes = dict(sql.execute("SELECT id, name FROM classes ORDER BY id"))
        table = sql.execute(
            "SELECT scene, slot, class, weight FROM examples"
            f" WHERE scene IN ({','.join(map(str, names))})"
        )
        values = np.fromiter(chain.from_iterable(table), float)
        scene, slot, class_, weight = values.reshape(-1, 4).T
        # Scenes and classes are sorted by id, so a search gives their indices.
        rows = starts_of(examples.scene)[np.searchsorted(list(names), scene)] + slot.astype(int)
        examples.label[rows], examples.weight[rows] = np.searchsorted(list(classes), class_), weight
        groups = tuple(it.groups[0] for it in scenes)
        examples = replace(examples, scene_names=tuple(names.values()), groups=groups)
        return examples.renamed(list(classes.values()))
