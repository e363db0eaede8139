"""``spatial-context bank``: see and change what a knowledge bank knows."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from spatial_context.cli.scenes.scene_input import SceneInput, add_scenes_argument

if TYPE_CHECKING:
    from spatial_context.context import Bank


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", dest="action", required=True)

    def action(name: str, summary: str, *operands: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary)
        for operand in operands:
            subparser.add_argument(operand.lower(), metavar=operand)
        subparser.add_argument("--bank", type=Path, required=True, metavar="FILE")
        return subparser

    action("classes", "list the classes, taught and built in")
    action("scenes", "list the taught scenes, oldest first")
    action("rename-class", "rename a class, or merge it into another", "NAME", "NEW_NAME")
    action("rename-scene", "rename a scene", "NAME", "NEW_NAME")
    action("forget-class", "forget a class, taught or built in", "NAME")
    action("forget-scene", "forget a scene", "NAME")
    action("synonyms", "list the words that were made to mean a class")
    action("add-synonym", "make a detector's word count for a class", "WORD", "NAME")
    action("forget-synonym", "forget such a word", "WORD")
    action("export", "print all scenes as a scene file")
    prune = action("prune", "keep only so many scenes: those whose examples have voted best")
    prune.add_argument("size", type=int, metavar="SCENES")
    summary = "print the table of the built-in desks, fitted to these scenes"
    add_scenes_argument(actions.add_parser("fit-builtin", help=summary, description=summary))


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.context import Bank
    from spatial_context.formats.scene_files import scene_to_json

    if arguments.action == "fit-builtin":
        return _fit_builtin(arguments.scenes)
    with Bank(arguments.bank) as bank:
        match arguments.action:
            case "classes":
                _list_classes(bank)
            case "scenes":
                _list_scenes(bank)
            case "rename-class":
                bank.rename_class(arguments.name, arguments.new_name)
            case "rename-scene":
                bank.rename_scene(arguments.name, arguments.new_name)
            case "forget-class":
                bank.forget_class(arguments.name)
            case "forget-scene":
                bank.forget_scene(arguments.name)
            case "synonyms":
                for word, name in bank.synonyms().items():
                    print(f"{word}\t{name or '(forgotten)'}")
            case "add-synonym":
                bank.add_synonym(arguments.word, arguments.name)
            case "forget-synonym":
                bank.forget_synonym(arguments.word)
            case "prune":
                print(f"forgot {bank.prune(arguments.size)} scenes, kept {len(bank)}")
            case "export":
                for scene in bank.scenes():
                    print(scene_to_json(scene))
    return 0


def _list_classes(bank: "Bank") -> None:
    from spatial_context.context.labels.class_names import class_key, is_class
    from spatial_context.context.labels.vocabulary import Vocabulary

    labels = bank.labels()
    vocabulary = Vocabulary(list(labels), bank.synonyms(), builtin=True)
    names = [*vocabulary.classes, *(name for name in labels if not is_class(name))]
    builtin = set(vocabulary.of_builtin.tolist()) - {len(vocabulary.classes)}
    taught = {class_key(name): count for name, count in labels.items()}
    width = max(map(len, ["class", *names]))
    print(f"{'class':{width}}  taught  built in")
    for index, name in enumerate(names):
        count = taught.get(class_key(name), 0)
        print(f"{name:{width}}  {count:6}  {'yes' if index in builtin else 'no'}")


def _list_scenes(bank: "Bank") -> None:
    for scene in bank.scenes():
        counts = Counter(found.label for found in scene.objects if found.label)
        labels = (name if count == 1 else f"{count} {name}" for name, count in counts.items())
        print(f"{scene.name}\t{', '.join(labels)}")
    if not len(bank):
        print("The bank has no scenes.")


def _fit_builtin(paths: list[Path]) -> int:
    from spatial_context.evaluation.naming.protocol import PAPER_CLASSES
    from spatial_context.training.naming.desk_table import fit_table, table_text

    source = SceneInput()
    scenes = [scene for path in paths for scene in source.read(path, whole=True)]
    if not source.status:
        print(table_text(fit_table(scenes, PAPER_CLASSES)), end="")
    return source.status
