"""The arguments of every command, and the function under ``cli/`` that carries each one out.

This imports nothing of the library, so ``--help`` and a mistyped option are answered at once.
"""

import math
from argparse import Action, ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable, Sequence
from pathlib import Path

CURVES = ("classes", "subsets", "ghosts", "noise", "grid")
SPLITS = ("paper", "random", "desk")
USUAL_CLASSES = 12
FUSED_ROOM_POINTS = 1_000_000


def parse_arguments(words: Sequence[str]) -> Namespace:
    """The result's ``function`` is the command's ``module:function``, relative to ``cli/``."""
    parser = ArgumentParser(
        prog="spatial-context",
        description="Find objects in point clouds, learn their kinds, and name them from context.",
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (declare, summary) in COMMANDS.items():
        command = _subcommand(commands, name, summary)
        if name in words[:1]:
            declare(command)
    return parser.parse_args(_with_default_subject(words))


def _demo(parser: ArgumentParser) -> None:
    parser.set_defaults(function="running.demo:main")
    add = parser.add_argument
    add("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: out/demo")
    add("--seed", type=int, default=0, help="another seed gives other desks and other furniture")


def _run(parser: ArgumentParser) -> None:
    parser.set_defaults(function="running.run_command:main")
    add = parser.add_argument
    inputs = "a cloud, mesh, depth image, ROS 1 or ROS 2 bag, or a folder of these"
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=inputs)
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    _add_finding(parser)
    _add_file(parser, "--bank", "name objects from this knowledge bank")
    _add_file(parser, "--memory", "keep categories in this file across runs")
    _add_file(parser, "--map", "add this run, as one visit, to a lasting map")

    add = parser.add_argument_group("reading").add_argument
    intrinsics = "of depth images, in pixels, if no file beside them gives them"
    add("--intrinsics", nargs=4, type=float, metavar=("FX", "FY", "CX", "CY"), help=intrinsics)
    add("--depth-scale", type=float, metavar="UNITS_PER_METRE", help="of depth images (1000)")
    add("--unit", choices=("m", "cm", "mm"), help="of clouds' coordinates (m)")
    up = "against gravity; by default from tf, or else from the scene"
    add("--up", nargs=3, type=float, metavar=("X", "Y", "Z"), help=up)
    add("--stride", type=int, default=1, metavar="N", help="take every Nth scan")

    add = parser.add_argument_group("bags").add_argument
    add("--topic", help="PointCloud2, depth Image or LaserScan; needed if several fit")
    add("--camera-info", metavar="TOPIC", help="of the depth images, if it is not found")
    add("--color", metavar="TOPIC", help="registered colour images, or 'none'")
    add("--photo", metavar="TOPIC", help="colour images of a camera beside the sensor, or 'none'")
    add("--detections", metavar="TOPIC", help="a detector's Detection2DArray, or 'none'")
    add("--masks", metavar="TOPIC", help="that detector's images of instances")
    add("--fixed-frame", metavar="FRAME", help="an upright tf frame, or 'none' to ignore tf")
    add("--start", type=float, default=0.0, metavar="SECONDS", help="from the bag's beginning")
    add("--end", type=float, default=math.inf, metavar="SECONDS", help="from the bag's beginning")

    add = parser.add_argument_group("writing").add_argument
    pictures = "some (the default) thins them out in a long run"
    add("--pictures", choices=("some", "all", "none"), default="some", help=pictures)
    add("--no-point-labels", action="store_true", help="write no .npy files, to save disk")
    add("--result-bag", action="store_true", help="write DIR/results, a bag for rviz or Foxglove")

    add = parser.add_argument_group("archives").add_argument
    add("--jobs", type=int, default=1, metavar="N", help="use N cores for the per-scan work")
    add("--scheduler", metavar="ADDRESS", help="use the workers of this Dask cluster")
    add("--restart", action="store_true", help="start over, though DIR holds this run unfinished")


def _compile(parser: ArgumentParser) -> None:
    parser.set_defaults(function="compile:main")


def _categories(parser: ArgumentParser) -> None:
    parser.set_defaults(function="categories_command:main")
    action = _actions_on("--memory", parser, operand_type=int)
    add = action("list", "list the categories; works while a node has the memory open").add_argument
    add("--picture", type=Path, metavar="PNG", help="also draw a picture of each, on one sheet")
    add = action("name", "name a category, which makes it evidence for labels", "ID").add_argument
    add("name", metavar="NAME", help='a class such as Mug; "" removes the name')
    action("merge", "make two categories one, under the first id", "ID", "OTHER")
    action("forget", "forget a category and its examples", "ID")


def _map(parser: ArgumentParser) -> None:
    parser.set_defaults(function="map_command:main", edits=False)
    action = _actions_on("--map", parser, operand_type=lambda id_: int(id_.lstrip("#")))

    def query(name: str, summary: str, *operands: str) -> Callable[..., Action]:
        add = action(name, summary, *operands).add_argument
        add("--json", action="store_true", help="for other programs")
        return add

    add = query("list", "the things that are there now; with --json, as a scene file")
    add("--csv", action="store_true", help="for a spreadsheet")
    add("--submap", type=int, metavar="N", help="of a place that is kept apart")
    add = query("find", "where a thing is, and from where to approach it")
    add("words", nargs="+", metavar="WORDS", help="a class, a synonym, an id, or free words")
    add("--on", default="", metavar="CLASS", help="a class, an id, or 'floor'")
    add("--near", default="", metavar="CLASS", help="a class or an id")
    add("--count", type=int, default=5, metavar="N", help="answers at most (default: 5)")
    add("--bank", type=Path, metavar="FILE", help="for its classes, synonyms and guesses")
    add = query("changes", "what the latest visit found moved, new or gone")
    add("--since", metavar="TIME", help="all since then: 2030-01-31T08:00, or seconds since 1970")
    query("history", "all that happened to one thing", "ID")
    name = action("name", "name a thing in this map; an empty name undoes it", "ID")
    name.add_argument("label", metavar="NAME")
    correct = action("correct", "name a thing, and teach a bank that name", "ID")
    correct.add_argument("label", metavar="NAME")
    _add_file(correct, "--bank", "made if it is missing", required=True)
    for edit in name, correct, action("forget", "drop a thing from the map", "ID"):
        edit.set_defaults(edits=True)


def _learn(parser: ArgumentParser) -> None:
    parser.set_defaults(function="scenes.learn:main")
    _add_scenes(parser)
    _add_file(parser, "--bank", "made if it does not exist", required=True)
    memory = "the run's category memory, to take the names given to categories in its report"
    _add_file(parser, "--memory", memory)
    corrected_map = "the run's map, to take the corrections made on the Map tab of its report"
    _add_file(parser, "--map", corrected_map)
    add = parser.add_argument
    rename = 'rename classes by JSON such as {"Sofa": ["couch"]}, or by the word builtin'
    add("--rename", metavar="FILE", help=rename)
    keep = "learn only these classes; without a name, those that --rename gives"
    add("--keep", nargs="*", metavar="NAME", help=keep)
    replace = "a scene takes the place of the one with its name, instead of adding to it"
    add("--replace", action="store_true", help=replace)


def _label(parser: ArgumentParser) -> None:
    parser.set_defaults(function="scenes.label:main")
    _add_scenes(parser)
    _add_file(parser, "--bank", "default: the built-in knowledge alone")
    add = parser.add_argument
    features = "all (default): size, height and context; ifrc: the paper's relations alone"
    add("--features", choices=("all", "ifrc"), help=features)
    inference = "joint (default): labels are settled together; approximate: one by one"
    add("--inference", choices=("joint", "approximate"), help=inference)
    builtin = "use built-in knowledge beside the bank; auto (default): yes, but not with ifrc"
    add("--builtin", choices=("auto", "always", "never"), help=builtin)
    add("--params", type=Path, metavar="YAML", help="the nodes' parameter file")


def _bank(parser: ArgumentParser) -> None:
    parser.set_defaults(function="scenes.bank:main")
    action = _actions_on("--bank", parser)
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
    _add_scenes(action("fit-builtin", summary, on_store=False))


def _describe(parser: ArgumentParser) -> None:
    parser.set_defaults(function="scenes.asking:describe")
    _add_question(parser)
    add = parser.add_argument
    one = "tell of this alone, and why it has its label; a number is an id, or else an index"
    add("--object", metavar="CLASS_OR_NUMBER", help=one)
    side = "whose left and right: the viewer's (default), or each landmark's own"
    add("--side", choices=("viewer", "object"), default="viewer", help=side)


def _search(parser: ArgumentParser) -> None:
    parser.set_defaults(function="scenes.asking:search")
    add = parser.add_argument
    add("label", metavar="CLASS", help="what to look for, such as Mouse")
    _add_question(parser)
    add("--count", type=int, default=5, metavar="N", help="places (default: 5)")
    _add_file(parser, "--picture", "draw one scene's heat map, as .png or .jpg")
    add("--maps", action="store_true", help="put the heat maps into the JSON")


def _anomalies(parser: ArgumentParser) -> None:
    parser.set_defaults(function="scenes.asking:anomalies")
    _add_question(parser)


def _simulate(parser: ArgumentParser) -> None:
    parser.set_defaults(function="experiments.simulate:main")
    add = parser.add_argument
    scenes = ("desks", "offices", "bare-rooms", "drive", "fused-room", "drawn-tables")
    add("scene", nargs="?", default="desks", choices=scenes, help="default: desks")
    add("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--seed", type=int, default=0, help="the same seed gives the same scans (default: 0)")
    add("--scans", type=int, metavar="N", help="default: 60 of offices or a drive, else 10")
    add("--sensor", choices=("camera", "laser"), help="default: laser for offices, else camera")
    add("--size", type=int, nargs=2, metavar=("W", "H"), help="of the camera (default: 640 480)")
    add("--rate", type=float, metavar="HZ", help="of the camera (default: 10)")
    add("--points", type=int, metavar="N", help=f"of a fused room (default: {FUSED_ROOM_POINTS})")
    bag = (
        "make DIR a ROS 2 bag with tf, and PointCloud2 (the default), depth Image with CameraInfo,"
        " or LaserScan"
    )
    add("--bag", nargs="?", const="points", choices=("points", "depth", "scan"), help=bag)


def _train(parser: ArgumentParser) -> None:
    parser.set_defaults(function="experiments.train:main")
    _add_labelled_scans(parser, "--leave-out", "fit without the rooms of these folds")
    _add_file(parser, "--out", "the model to write", required=True)
    add = parser.add_argument_group("for scans with embeddings or detections").add_argument
    add("--appearance", action="store_true", help="fit what reads those, to frames with colour")
    add("--image-model", metavar="FOLDER", help="a DINOv2's folder or name on the hub")
    add("--model", default="", metavar="FILE", help="the geometric model that it builds on")


def _evaluate(parser: ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="SUBJECT", required=True)
    for name, (declare, summary) in _SUBJECTS.items():
        declare(_subcommand(subjects, name, summary))


def _evaluate_objects(parser: ArgumentParser) -> None:
    parser.set_defaults(function="experiments.evaluate_objects:main")
    _add_labelled_scans(parser, "--folds", "score only the rooms of these folds")
    _add_finding(parser)
    _add_file(parser, "--bank", "name from this knowledge bank")


def _evaluate_labels(parser: ArgumentParser) -> None:
    parser.set_defaults(function="experiments.evaluate_labels:main")
    _add_scenes(parser)
    add = parser.add_argument
    add("--out", type=Path, default=Path("evaluation"), metavar="DIR", help="default: evaluation")
    experiments = (*CURVES, "confusion")
    add("--experiments", nargs="+", choices=experiments, default=experiments, help="default: all")
    splits = (
        "the paper's sampling, five random folds, or five folds by group; default: all that the"
        " scenes allow for classes and confusion, and the paper's for the rest"
    )
    add("--splits", nargs="+", choices=SPLITS, help=splits)
    classes = f"in the order in which they join; default: the {USUAL_CLASSES} commonest"
    add("--classes", nargs="+", metavar="NAME", help=classes)
    add("--subsets", type=int, default=30, metavar="N", help="default: 30")
    add("--seed", type=int, default=0, help="default: 0")


def _evaluate_names(parser: ArgumentParser) -> None:
    parser.set_defaults(function="experiments.evaluate_names:main")
    _add_scenes(parser)
    _add_file(parser, "--bank", "default: built-in knowledge")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the scores' reliability")


def _evaluate_discovery(parser: ArgumentParser) -> None:
    parser.set_defaults(function="experiments.evaluate_discovery:main")
    scans = "scans as `simulate` writes them, or the Washington frames with their boxes.csv"
    parser.add_argument("scans", type=Path, metavar="FOLDER", help=scans)
    _add_finding(parser)


COMMANDS = {
    "demo": (_demo, "run on simulated desks, and map a simulated lounge; needs no data"),
    "run": (_run, "find, categorise and label the objects in clouds, depth images or bags"),
    "compile": (_compile, "compile all kernels for this machine now, so that no scan waits for it"),
    "categories": (_categories, "list, picture, name, merge or forget the categories in a memory"),
    "map": (_map, "list what a map holds, find a thing in it, or say what has changed"),
    "learn": (_learn, "teach labelled scenes to a knowledge bank"),
    "label": (_label, "name the boxes in scene files"),
    "bank": (_bank, "list, rename, forget, prune or export what a bank knows"),
    "describe": (_describe, "say in words where things are, and why they have their labels"),
    "search": (_search, "rank the places where an object of a class is likely to be"),
    "anomalies": (_anomalies, "flag what is out of place or missing"),
    "simulate": (_simulate, "make scans of simulated offices and desks, with ground truth"),
    "train": (_train, "fit the grouping to labelled scans"),
    "evaluate": (_evaluate, "score on labelled data, or rerun the papers' experiments"),
}
_SUBJECTS = {
    "objects": (_evaluate_objects, "things found and named, in labelled scans (their default)"),
    "labels": (_evaluate_labels, "context labelling, on labelled scene files (their default)"),
    "names": (_evaluate_names, "the built-in knowledge or a bank, on labelled scene files"),
    "discovery": (_evaluate_discovery, "object discovery and categories, on labelled scans"),
}


def _with_default_subject(words: Sequence[str]) -> Sequence[str]:
    """`evaluate` without a subject takes it from its input. argparse has no default subcommand."""
    if len(words) < 2 or words[0] != "evaluate" or words[1] in (*_SUBJECTS, "-h", "--help"):
        return words
    names_scans = any(
        word.endswith(("_depth.png", ".ply", ".pcd")) or any(Path(word).glob("*_truth.*"))
        for word in words[1:]
    )
    return ["evaluate", "objects" if names_scans else "labels", *words[1:]]


def _subcommand(choices: _SubParsersAction, name: str, summary: str) -> ArgumentParser:
    return choices.add_parser(name, help=summary, description=summary)


def _actions_on(
    store: str, parser: ArgumentParser, operand_type: Callable[[str], object] = str
) -> Callable[..., ArgumentParser]:
    """A function that declares an action on the file that the option ``store`` names."""
    actions = parser.add_subparsers(metavar="ACTION", dest="action", required=True)

    def action(name: str, summary: str, *operands: str, on_store: bool = True) -> ArgumentParser:
        subparser = _subcommand(actions, name, summary)
        for operand in operands:
            subparser.add_argument(operand.lower(), type=operand_type, metavar=operand)
        if on_store:
            _add_file(subparser, store, required=True)
        return subparser

    return action


def _add_file(
    parser: ArgumentParser, option: str, meaning: str | None = None, *, required: bool = False
) -> None:
    parser.add_argument(option, type=Path, required=required, metavar="FILE", help=meaning)


def _add_finding(parser: ArgumentParser) -> None:
    """How objects are found. `settings_of` reads these."""
    add = parser.add_argument
    preset = "all (the default) reports every thing; desk, those on tables; room, furniture"
    add("--preset", choices=("all", "desk", "room"), help=preset)
    add("--model", metavar="FILE", help="group with this model, which `train` wrote")
    add("--granularity", type=float, help="from -3 to 3: above 0 splits more, below merges more")
    add("--appearance", action="store_true", help="use an image model too; needs its extra")
    add("--image-model", metavar="FOLDER", help="for that, a DINOv2's folder or name on the hub")
    add("--appearance-model", metavar="FILE", help="for that, what `train --appearance` wrote")
    add("--classes", metavar="NAMES", help='also name things by these words: "cap, soda can"')
    add("--words-model", metavar="FOLDER", help="for that, a SigLIP's folder or name on the hub")
    add("--params", type=Path, metavar="YAML", help="the parameter file that the nodes take")


def _add_scenes(parser: ArgumentParser) -> None:
    scenes = "scene files, KTH's XML files, folders of either, or - for standard input"
    parser.add_argument("scenes", type=Path, nargs="+", metavar="SCENES", help=scenes)


def _add_question(parser: ArgumentParser) -> None:
    _add_scenes(parser)
    add = parser.add_argument
    add("--scene", metavar="NAME", help="only the scene with this name, or this number from 0")
    _add_file(parser, "--bank", "default: the built-in knowledge alone")
    add("--params", type=Path, metavar="YAML", help="a parameter file of the nodes")
    add("--json", action="store_true", help="print a line of JSON for each scene")


def _add_labelled_scans(parser: ArgumentParser, folds_option: str, folds_meaning: str) -> None:
    add = parser.add_argument
    scans = "scans with NAME_truth files beside them, or as `simulate` writes them"
    add("scans", nargs="+", type=Path, metavar="FOLDER", help=scans)
    intrinsics = "of depth images, if no file beside them gives them (a Kinect's at 640x480)"
    add("--intrinsics", nargs=4, type=float, metavar=("FX", "FY", "CX", "CY"), help=intrinsics)
    add(
        folds_option,
        dest="folds",
        nargs="+",
        type=int,
        choices=range(5),
        default=(),
        metavar="FOLD",
        help=f"{folds_meaning}; each room is in one of 0 to 4",
    )
