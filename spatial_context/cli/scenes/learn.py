"""``spatial-context learn``: teach labelled scenes to a knowledge bank."""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from spatial_context.cli.scenes.scene_input import SceneInput, files_at
from spatial_context.context import Bank, Labeller
from spatial_context.context.bank.merging import Changes
from spatial_context.context.labels.class_names import class_key, is_class
from spatial_context.context.labels.vocabulary import builtin_class
from spatial_context.errors import InputError, naming
from spatial_context.geometry import UNKNOWN, Scene

# For the identity of each run's memory, the names that were given to its categories.
CategoryNames = dict[str, dict[int, str]]


def main(arguments: Namespace) -> int:
    source, relabel = SceneInput(), _relabelling(arguments.rename, arguments.keep)
    category_names: CategoryNames = defaultdict(dict)
    with ExitStack() as stack:
        # An unusable bank is refused before anything is read; a new one is made only if needed.
        bank = (
            stack.enter_context(Bank(arguments.bank, create=True))
            if arguments.bank.exists()
            else None
        )
        for path in (file for given in arguments.scenes for file in files_at(given)):
            named: CategoryNames = defaultdict(dict)
            of_maps: list[Scene] = []
            scenes = _prepared(source.stream(path), relabel, named, of_maps)
            try:
                first = list(islice(scenes, 1))
                if bank is None:
                    bank = stack.enter_context(Bank(arguments.bank, create=True))
                _report(path, bank.correct(chain(first, scenes), replacing=arguments.replace))
            except (InputError, OSError) as error:
                source.fail(f"{error}; nothing of {path.name} was learned")
                continue
            for identity, names in named.items():
                category_names[identity] |= names
            for scene in of_maps:
                _correct_map(arguments.map, scene, bank, source)
        if bank is not None:
            print(f"{arguments.bank}: {len(bank)} scenes, {len(bank.classes())} classes")
    if category_names and arguments.memory:
        _name_categories(arguments.memory, category_names)
    elif count := sum(map(len, category_names.values())):
        print(f"To keep the names of {count} categories too, add --memory FILE")
    return source.status


def _report(path: Path, changes: Changes) -> None:
    if not changes.scenes + changes.skipped:
        return
    print(f"{path}: learned {changes.scenes} of {changes.scenes + changes.skipped} scenes")
    print(f"  {changes}", flush=True)
    if changes.skipped:
        print("  the others have no label that is confirmed, or that has no score")
    for name, new_name in changes.renamed.items():
        print(f"  another scene is called {name!r}, so this one is {new_name!r}; see --replace")


def _prepared(
    scenes: Iterable[Scene],
    relabel: Callable[[str], str | None] | None,
    named: CategoryNames,
    of_maps: list[Scene],
) -> Iterator[Scene]:
    """With their labels mapped. Names of categories and corrections of maps are set aside."""
    for scene in scenes:
        if "corrects_map" in scene.extra:
            of_maps.append(scene)
            continue
        for found in scene.objects:
            name = found.extra.get("category_name")
            if found.category is not None and isinstance(name, str):
                named[str(scene.extra.get("memory"))][found.category] = name
        if scene.objects and all(
            "category_name" in it.extra and not it.label for it in scene.objects
        ):
            continue
        if relabel:
            objects = (replace(it, label=it.label and relabel(it.label)) for it in scene.objects)
            scene = replace(scene, objects=tuple(objects))
        yield scene


def _relabelling(table: str | None, kept: list[str] | None) -> Callable[[str], str | None] | None:
    if kept == [] and table is None:
        raise InputError("--keep needs names of classes, or --rename")
    if kept is None and table is None:
        return None
    names = {} if table in (None, "builtin") else _read_map(Path(str(table)))
    names = {class_key(word): name for word, name in names.items()}
    keys = {class_key(name) for name in kept or ()}

    def relabel(label: str) -> str | None:
        mapped = builtin_class(label) if table == "builtin" else names.get(class_key(label))
        wanted = kept is None or (class_key(mapped or label) in keys if keys else mapped)
        return mapped or label if wanted or not is_class(label) else None

    return relabel


def _read_map(path: Path) -> dict[str, str]:
    with naming(path):
        try:
            table = json.loads(path.read_bytes())
            if not all(isinstance(words, list) for words in table.values()):
                raise ValueError("each class needs a list")
            return {word.strip(): name for name, words in table.items() for word in [name, *words]}
        except (AttributeError, ValueError) as error:
            raise InputError(f'expected {{"Sofa": ["couch", ...], ...}}: {error}') from error


def _name_categories(memory: Path, names: CategoryNames) -> None:
    """Another memory has other things under the same category ids, so it is refused."""
    from spatial_context.discovery import edit_memory

    with edit_memory(memory) as catalogue:
        own = names.pop(catalogue.identity, {})
        for category, name in own.items():
            catalogue.name(category, name)
    if own:
        print(f"{memory}: named {len(own)} categories")
    if names:
        raise InputError(
            f"{memory}: not the memory of the run that was corrected, so the names of"
            f" {sum(map(len, names.values()))} categories were left out; labels are learned"
        )


def _correct_map(path: Path | None, corrected: Scene, bank: Bank, source: SceneInput) -> None:
    """A name goes to the thing and to the bank. What is no object is forgotten."""
    from spatial_context.map_questions import MapQuestions
    from spatial_context.mapping import ObjectMap

    left_out = f"the corrections of {len(corrected.objects)} things were left out"
    if path is None:
        source.fail(f"{left_out}: they need --map FILE")
        return
    with ObjectMap(path) as object_map:
        if object_map.identity != corrected.extra["corrects_map"]:
            source.fail(f"{path}: not the map that was corrected, so {left_out}")
            return
        questions, done = MapQuestions(object_map, Labeller(bank)), 0
        for found in corrected.objects:
            try:
                if class_key(found.label or "") == UNKNOWN:
                    object_map.forget(found.id or 0)
                else:
                    questions.correct(found.id or 0, found.label or "")
                done += 1
            except InputError as error:
                source.fail(f"{path}: {error}")
    print(f"{path}: corrected {done} things")
