"""``spatial-context learn``: teach labelled scenes to a knowledge bank."""

import json
from argparse import Namespace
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

# The names that were given to categories, by the identity of a run's memory and the category's id.
CategoryNames = dict[tuple[str, int], str]
# Gives a label its new name, or None to leave it out.
Relabel = Callable[[str], str | None]


def main(arguments: Namespace) -> int:
    source, relabel = SceneInput(), _relabelling(arguments.rename, arguments.keep)
    category_names: CategoryNames = {}
    with ExitStack() as stack:
        # An unusable bank is refused before anything is read; a new one is made only if needed.
        bank = None
        if arguments.bank.exists():
            bank = stack.enter_context(Bank(arguments.bank, create=True))
        for path in files_at(*arguments.scenes):
            file_names: CategoryNames = {}
            map_corrections: list[Scene] = []
            scenes = _for_the_bank(source.stream(path), file_names, map_corrections)
            if relabel:
                scenes = (_relabelled(scene, relabel) for scene in scenes)
            try:
                first = list(islice(scenes, 1))
                if bank is None:
                    bank = stack.enter_context(Bank(arguments.bank, create=True))
                _report(path, bank.correct(chain(first, scenes), replacing=arguments.replace))
            except (InputError, OSError) as error:
                source.fail(f"{error}; nothing of {path.name} was learned")
                continue
            category_names |= file_names
            for scene in map_corrections:
                _correct_map(arguments.map, scene, bank, source)
        if bank is not None:
            print(f"{arguments.bank}: {len(bank)} scenes, {len(bank.classes())} classes")
    if category_names and arguments.memory:
        _name_categories(arguments.memory, category_names)
    elif category_names:
        print(f"To keep the names of {len(category_names)} categories too, add --memory FILE")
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


def _for_the_bank(
    scenes: Iterable[Scene], category_names: CategoryNames, map_corrections: list[Scene]
) -> Iterator[Scene]:
    """A report also saves names of categories and corrections of a map. Those are set aside."""
    for scene in scenes:
        if "corrects_map" in scene.extra:
            map_corrections.append(scene)
            continue
        for found in scene.objects:
            name = found.extra.get("category_name")
            if found.category is not None and isinstance(name, str):
                category_names[str(scene.extra.get("memory")), found.category] = name
        only_names = all("category_name" in it.extra and not it.label for it in scene.objects)
        if not (scene.objects and only_names):
            yield scene


def _relabelled(scene: Scene, relabel: Relabel) -> Scene:
    objects = (replace(it, label=it.label and relabel(it.label)) for it in scene.objects)
    return replace(scene, objects=tuple(objects))


def _relabelling(table: str | None, kept: list[str] | None) -> Relabel | None:
    """What ``--rename`` and ``--keep`` do to a label, if anything."""
    if kept == [] and table is None:
        raise InputError("--keep needs names of classes, or --rename")
    if kept is None and table is None:
        return None
    names = {} if table is None or table == "builtin" else _read_table(Path(table))
    kept_keys = {class_key(name) for name in kept or ()}

    def relabel(label: str) -> str | None:
        renamed = builtin_class(label) if table == "builtin" else names.get(class_key(label))
        name = renamed or label
        if kept is None or not is_class(label) or class_key(name) in kept_keys:
            return name
        return None if kept else renamed or None

    return relabel


def _read_table(path: Path) -> dict[str, str]:
    """The class of each word, by the word's `class_key`."""
    with naming(path):
        try:
            table = json.loads(path.read_bytes())
            if not all(isinstance(words, list) for words in table.values()):
                raise ValueError("each class needs a list")
            return {class_key(it): name for name, words in table.items() for it in [name, *words]}
        except (AttributeError, ValueError) as error:
            raise InputError(f'expected {{"Sofa": ["couch", ...], ...}}: {error}') from error


def _name_categories(memory: Path, names: CategoryNames) -> None:
    """Another memory has other things under the same category ids, so it is refused."""
    from spatial_context.discovery import edit_memory

    with edit_memory(memory) as catalogue:
        own = {key: name for (owner, key), name in names.items() if owner == catalogue.identity}
        for category, name in own.items():
            catalogue.name(category, name)
    if own:
        print(f"{memory}: named {len(own)} categories")
    if len(own) < len(names):
        raise InputError(
            f"{memory}: not the memory of the run that was corrected, so the names of"
            f" {len(names) - len(own)} categories were left out; labels are learned"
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
