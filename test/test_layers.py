"""The layout of docs/architecture.md: imports run one way, and each folder can be taken in."""

import ast
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "spatial_context"
LAYERS = [
    {"__main__"},
    {"nodes", "cli"},
    {"training"},
    {"runs", "evaluation", "warm_up"},
    {"pipeline", "map_questions", "report", "simulation"},
    {"settings"},
    {"streams"},
    {"formats"},
    {"segmentation", "appearance", "discovery", "context", "mapping"},
    {"geometry"},
    {"common", "process"},
    {"errors", "__init__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
# The manual gives this path, but it finds bags to replay, and so belongs to that layer.
STREAMS_IN_FORMATS = {Path("formats/scans")}
GENERATED = {"msg", "srv"}


def imports():
    """Each file's place in the package, with every dotted name that it imports, even late."""
    for path in sorted(SOURCE.rglob("*.py")):
        place = path.relative_to(SOURCE).with_suffix("")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((place, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{place} has a relative import"
                yield from ((place, [*node.module.split("."), alias.name]) for alias in node.names)


def test_imports_run_down_the_layers():
    upward = {
        f"{place} imports {name[1]}"
        for place, name in imports()
        if name[0] == "spatial_context"
        and name[1] not in {place.parts[0], *GENERATED}
        and not (place in STREAMS_IN_FORMATS and name[1] == "streams")
        and DEPTH[name[1]] <= DEPTH[place.parts[0]]
    }
    assert not upward


def test_only_the_nodes_import_ros():
    def is_ros(name):
        generated = name[0] == "spatial_context" and name[1] in GENERATED
        return generated or name[0].startswith("rcl") or name[0].endswith(("_msgs", "_srvs"))

    assert {place.parts[0] for place, name in imports() if is_ros(name)} == {"nodes"}


def test_the_sub_folders_of_a_layer_import_each_other_one_way():
    needs = defaultdict(set)
    for place, name in imports():
        own, other = place.parent, Path(*name[1:3])
        if len(own.parts) > 1 and name[0] == "spatial_context" and (SOURCE / other).is_dir():
            needs[Path(*own.parts[:2])] |= {other} - {Path(*own.parts[:2])}
    assert Path("segmentation/sampling") in needs[Path("segmentation/structure")]
    TopologicalSorter(needs).prepare()  # Raises on a cycle, and names it.


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path in SOURCE.rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_two_modules_share_a_name():
    names = Counter(path.stem for path in SOURCE.rglob("*.py"))
    by_convention = {"__init__", "__main__", "parameters"}
    assert {name for name, count in names.items() if count > 1} <= by_convention


def test_no_folder_has_more_than_a_dozen_modules():
    modules = Counter(path.parent for path in SOURCE.rglob("[!_]*.py"))
    assert [folder for folder, count in modules.items() if count > 12] == []
