"""``spatial-context bank``: see and change what a knowledge bank knows."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from spatial_context.cli.scenes.scene_input import SceneInput
from spatial_context.context import Bank
from spatial_context.context.labels.class_names import class_key, is_class
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.evaluation.naming.protocol import PAPER_CLASSES
from spatial_context.formats.scene_files import scene_to_json


def main(arguments: Namespace) -> int:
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


def _list_classes(bank: Bank) -> None:
    labels = bank.labels()
    vocabulary = Vocabulary(list(labels), bank.synonyms(), builtin=True)
    names = [*vocabulary.classes, *(name for name in labels if not is_class(name))]
    builtin = set(vocabulary.of_builtin.tolist()) - {vocabulary.unknown}
    taught = {class_key(name): count for name, count in labels.items()}
    width = max(map(len, ["class", *names]))
    print(f"{'class':{width}}  taught  built in")
    for index, name in enumerate(names):
        count = taught.get(class_key(name), 0)
        print(f"{name:{width}}  {count:6}  {'yes' if index in builtin else 'no'}")


def _list_scenes(bank: Bank) -> None:
    for scene in bank.scenes():
        counts = Counter(found.label for found in scene.objects if found.label)
        labels = (name if count == 1 else f"{count} {name}" for name, count in counts.items())
        print(f"{scene.name}\t{', '.join(labels)}")
    if not len(bank):
        print("The bank has no scenes.")


def _fit_builtin(paths: list[Path]) -> int:
    from spatial_context.training.naming.desk_table import fit_table, table_text

    source = SceneInput()
    scenes = source.read(*paths, whole=True)
    if not source.status:
        print(table_text(fit_table(scenes, PAPER_CLASSES)), end="")
    return source.status
