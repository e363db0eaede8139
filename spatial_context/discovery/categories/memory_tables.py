"""A catalogue as SQL tables. docs/categories.md describes the format."""

import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.common.store import StoreFormat
from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, Exemplar
from spatial_context.discovery.description.descriptors import SHAPE_FEATURES, descriptor_version
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.errors import InputError
from spatial_context.geometry import Embedding

_SCHEMA = """
CREATE TABLE state (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    descriptor_version TEXT NOT NULL,
    furniture_metric TEXT NOT NULL,
    writer TEXT NOT NULL,
    scans INTEGER NOT NULL,
    examples_made INTEGER NOT NULL
);
CREATE TABLE categories (id INTEGER PRIMARY KEY, name TEXT, successor INTEGER);
CREATE TABLE examples (
    id INTEGER PRIMARY KEY,
    category INTEGER NOT NULL,
    objects INTEGER NOT NULL,
    sightings INTEGER NOT NULL,
    weight REAL NOT NULL,
    repeated INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    last_scan INTEGER NOT NULL,
    shape BLOB NOT NULL,
    quality REAL NOT NULL,
    view BLOB NOT NULL,
    size BLOB NOT NULL,
    points BLOB NOT NULL,
    colors BLOB NOT NULL
)
"""
_MIGRATIONS = (
    _SCHEMA,
    "CREATE TABLE identity AS SELECT lower(hex(randomblob(8))) AS value",
    "ALTER TABLE examples ADD COLUMN crop BLOB NOT NULL DEFAULT x''",
    "ALTER TABLE examples ADD COLUMN looks TEXT",
)
MEMORY_FORMAT = StoreFormat("category memory", 0x53434D45, _MIGRATIONS)

# The type and shape of the array in each blob of an example.
_BLOBS = {
    "shape": ("<f4", (SHAPE_FEATURES,)),
    "view": ("<f4", (3,)),
    "size": ("<f4", (3,)),
    "points": ("<f4", (-1, 3)),
    "colors": ("u1", (-1, 3)),
    "crop": ("u1", (-1,)),
}


def write_changes(sql: sqlite3.Connection, catalogue: Catalogue, metric: str, writer: str) -> None:
    state = (descriptor_version(metric), metric, writer, catalogue.scans, catalogue.examples_made)
    sql.execute("REPLACE INTO state VALUES (1, ?, ?, ?, ?, ?)", state)
    categories = catalogue.category_rows(catalogue.changed_categories)
    sql.executemany("REPLACE INTO categories VALUES (?, ?, ?)", categories)
    sql.execute("DELETE FROM categories WHERE id > ?", (catalogue.categories_made,))
    for id_ in catalogue.changed_examples:
        if example := catalogue.examples.by_id.get(id_):
            sql.execute(
                "REPLACE INTO examples VALUES (:id, :category, :objects, :sightings, :weight,"
                " :repeated, :pinned, :last_scan, :shape, :quality, :view, :size, :points,"
                " :colors, :crop, :looks)",
                _encoded(example),
            )
        else:
            sql.execute("DELETE FROM examples WHERE id = ?", (id_,))


def agreed_metric(sql: sqlite3.Connection, path: Path, wanted: str | None) -> str:
    """The file's furniture metric, if the file is sound and its descriptors compare with ours."""
    (verdict,) = sql.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise ValueError(verdict)
    state = sql.execute("SELECT descriptor_version, furniture_metric FROM state").fetchone()
    if state is None:
        return wanted or DiscoveryParameters().furniture_metric
    version, metric = state
    if wanted not in (None, metric):
        raise InputError(
            f"{path}: the memory was made with other descriptors: furniture_metric was {metric},"
            f" and is now {wanted}"
        )
    if version != descriptor_version(metric):
        raise InputError(
            f"{path}: the memory was made with descriptors of version {version}, and this release"
            f" has {descriptor_version(metric)}; start a new memory"
        )
    return str(metric)


def read_catalogue(sql: sqlite3.Connection) -> Catalogue:
    """Raises `ValueError` or `TypeError` if the file holds what no catalogue could."""
    counters = sql.execute("SELECT scans, examples_made FROM state").fetchone() or (0, 0)
    examples = sql.cursor()
    examples.row_factory = sqlite3.Row
    tables = {
        "counters": [*map(int, counters)],
        "categories": sql.execute("SELECT * FROM categories").fetchall(),
        "examples": [*map(_decoded, examples.execute("SELECT * FROM examples").fetchall())],
    }
    catalogue = Catalogue()
    (catalogue.identity,) = sql.execute("SELECT value FROM identity").fetchone()
    catalogue.restore(tables)
    catalogue.forget_changes()
    _check(catalogue)
    return catalogue


def _encoded(example: Exemplar) -> dict[str, Any]:
    row = example.as_record()
    for name, (dtype, _) in _BLOBS.items():
        row[name] = np.asarray(row[name], dtype).tobytes()
    row["looks"] = example.embedding and example.embedding.as_text()
    return row


def _decoded(row: sqlite3.Row) -> dict[str, Any]:
    record = dict(row)
    for name, (dtype, shape) in _BLOBS.items():
        record[name] = np.frombuffer(record[name], dtype).reshape(shape)
        if dtype == "<f4" and not np.isfinite(record[name]).all():
            raise ValueError("it holds numbers that are not finite")
    text = record["looks"]
    record["embedding"] = vars(Embedding.from_text(str(text))) if text else None
    return record


def _check(catalogue: Catalogue) -> None:
    """Counts are possible, and each id has examples, or leads to one that has, or is forgotten."""
    for one in catalogue.examples:
        if not (one.objects > 0 and one.weight > 0 and one.id <= catalogue.examples_made):
            raise ValueError(f"example {one.id} has impossible counts")
    living = {one.category for one in catalogue.examples} | {NO_CATEGORY}
    pinned = {one.category for one in catalogue.examples if one.pinned}
    if living & catalogue.successors.keys() or max(living) > catalogue.categories_made:
        raise ValueError("an example has no living category")
    if not pinned >= catalogue.names.keys():
        raise ValueError("a named category has no examples")
    for category in range(1, catalogue.categories_made + 1):
        path = set()
        while category not in living:
            if category in path or category not in catalogue.successors:
                raise ValueError(f"category {category} leads nowhere")
            path.add(category)
            category = catalogue.successors[category]
        living |= path
