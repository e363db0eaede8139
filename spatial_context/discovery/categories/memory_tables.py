"""A catalogue as SQL tables. docs/categories.md describes the format."""

import sqlite3

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, BestView, Exemplar
from spatial_context.discovery.description.descriptors import SHAPE_FEATURES
from spatial_context.geometry import Embedding, Floats
from spatial_context.geometry.algorithms.crops import KeptCrop

SCHEMA = """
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
IDENTITY = "CREATE TABLE identity AS SELECT lower(hex(randomblob(8))) AS value"
CROPS = "ALTER TABLE examples ADD COLUMN crop BLOB NOT NULL DEFAULT x''"
LOOKS = "ALTER TABLE examples ADD COLUMN looks TEXT"


def write_changes(
    connection: sqlite3.Connection, catalogue: Catalogue, header: tuple[str, str, str]
) -> None:
    """``header`` holds the descriptors' version and metric, and the writer."""
    connection.execute(
        "REPLACE INTO state VALUES (1, ?, ?, ?, ?, ?)",
        (*header, catalogue.scans, catalogue.examples_made),
    )
    connection.executemany(
        "REPLACE INTO categories VALUES (?, ?, ?)",
        (
            (category, catalogue.names.get(category), catalogue.successors.get(category))
            for category in catalogue.changed_categories
        ),
    )
    connection.execute("DELETE FROM categories WHERE id > ?", (catalogue.categories_made,))
    changed, by_id = catalogue.changed_examples, catalogue.examples.by_id
    connection.executemany(
        "DELETE FROM examples WHERE id = ?", ((gone,) for gone in changed if gone not in by_id)
    )
    connection.executemany(
        f"REPLACE INTO examples VALUES ({', '.join('?' * 16)})",
        (_row(catalogue, by_id[kept]) for kept in changed if kept in by_id),
    )


def read_catalogue(connection: sqlite3.Connection) -> Catalogue:
    catalogue = Catalogue(SHAPE_FEATURES)
    try:
        (catalogue.identity,) = connection.execute("SELECT value FROM identity").fetchone()
        for state in connection.execute("SELECT scans, examples_made FROM state").fetchall():
            catalogue.scans, catalogue.examples_made = map(int, state)
        for category, name, successor in connection.execute("SELECT * FROM categories").fetchall():
            catalogue.categories_made = max(category, catalogue.categories_made)
            if name is not None:
                catalogue.names[category] = str(name)
            if successor is not None:
                catalogue.successors[category] = successor
        for row in connection.execute("SELECT * FROM examples").fetchall():
            _add_example(catalogue, row)
        _check_categories(catalogue)
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"it is damaged: {error}") from error
    return catalogue


def _row(catalogue: Catalogue, example: Exemplar) -> tuple:
    best_view = example.best_view
    return (
        example.id,
        catalogue.examples.category(example),
        example.objects,
        example.sightings,
        example.weight,
        example.repeated,
        example.pinned,
        example.last_scan,
        _blob(catalogue.examples.shapes[example.row]),
        best_view.quality,
        _blob(best_view.view),
        _blob(best_view.size),
        _blob(best_view.points),
        best_view.colors.tobytes(),
        best_view.crop.jpeg(),
        example.embedding and example.embedding.as_text(),
    )


def _add_example(catalogue: Catalogue, row: tuple) -> None:
    example_id, category, objects, sightings, weight, repeated, pinned, last_scan = row[:8]
    shape, quality, view, size, points, colors, crop, embedding = row[8:]
    best_view = BestView(
        float(quality),
        _floats(view, 3),
        _floats(size, 3),
        _floats(points, -1, 3),
        np.frombuffer(colors, np.uint8).reshape(-1, 3),
        KeptCrop(bytes(crop)),
    )
    if not (objects > 0 and weight > 0 and example_id <= catalogue.examples_made):
        raise ValueError(f"example {example_id} has impossible counts")
    example = Exemplar(
        example_id,
        best_view,
        objects,
        int(sightings),
        weight,
        bool(repeated),
        bool(pinned),
        int(last_scan),
        embedding=Embedding.from_text(str(embedding)) if embedding else None,
    )
    catalogue.examples.add(example, _floats(shape, SHAPE_FEATURES), category)


def _check_categories(catalogue: Catalogue) -> None:
    """Each id has examples, or leads to one that has, or is forgotten."""
    living = set(catalogue.examples.categories.tolist()) | {NO_CATEGORY}
    pinned = {catalogue.examples.category(one) for one in catalogue.examples if one.pinned}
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


def _blob(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def _floats(blob: bytes, *shape: int) -> Floats:
    values = np.frombuffer(blob, "<f4").reshape(shape)
    if not np.isfinite(values).all():
        raise ValueError("it holds numbers that are not finite")
    return values
