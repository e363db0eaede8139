"""How fast boxes are named and scenes are taught, beside toulbar2 and a plain version."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, count, cycle, islice
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.labels import SEED, kth
from benchmarks.labels_plain import PlainLabeller
from benchmarks.tables import argument_parser, at_least, at_most, print_table
from benchmarks.timing import CLOCK_NAME, SPATIAL_CONTEXT, median_ms_over, run_command, timed
from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.layout.surfaces import surfaces_of
from spatial_context.context.published.joint import best_labellings
from spatial_context.context.published.voting import VotingModel
from spatial_context.evaluation.naming import protocol
from spatial_context.formats.scene_files import read_scenes, write_scenes
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.scene import Scene
from spatial_context.training.naming.knowledge_fit import ROOM_BOXES

Row = tuple[object, ...]
METHODS = {
    "default": ContextParameters(),
    "IFRC, joint": ContextParameters(features="ifrc"),
    "IFRC, approximate": ContextParameters(features="ifrc", inference="approximate"),
}
SCENES_TIMED = 30


def of_size(scenes: list[Scene], boxes: int) -> Iterator[Scene]:
    """Real desks cut down to so many boxes, or set side by side until they have as many."""
    for start in range(len(scenes)):
        objects: list = []
        for step in count():
            if len(objects) >= boxes:
                break
            for found in scenes[(start + 7 * step) % len(scenes)].objects:
                x, y, z = found.box.center
                center = (x + 1.6 * (step % 4), y + 0.8 * (step // 4), z)
                objects.append(replace(found, box=replace(found.box, center=center)))
        if step == 1 or boxes > 10:
            yield Scene(tuple(objects[:boxes]))


def grown(scenes: list[Scene], size: int, random: np.random.Generator) -> Iterator[Scene]:
    """Noisy copies, up to ``size`` scenes. Past ten times over, the copies repeat."""
    copies = [*scenes, *(protocol.with_noise(s, random, 0.5) for _ in range(9) for s in scenes)]
    return (replace(copies[number % len(copies)], name=str(number)) for number in range(size))


def labelling(bank: Bank, training: list[Scene], test: list[Scene]) -> Iterator[Row]:
    tens = list(islice(of_size(test, 10), SCENES_TIMED))
    plain = median_ms_over(PlainLabeller(training).label, tens)
    yield "Plain Shapely and scikit-learn, approximate", 10, plain, ""
    for name, parameters in METHODS.items():
        labeller = Labeller(bank, parameters)
        for boxes, target in ((2, None), (10, 3), (50, 30), (200, None)):
            scenes = list(islice(of_size(test, boxes), SCENES_TIMED if boxes <= 10 else 7))
            ms = median_ms_over(labeller.label, scenes * (5 if boxes <= 10 else 1))
            verdict = at_most(ms, target) if target else ""
            if boxes == 10:
                verdict += f"; {plain / ms:.1f}× the plain one: {at_least(plain / ms, 10)}"
            if unproven := sum("unproven" in labeller.label(scene).extra for scene in scenes):
                verdict += f" ({unproven} of {len(scenes)} unproven)"
            yield name, boxes, ms, verdict


def toulbar2(unary: Floats, pairwise: Floats) -> tuple[list[int], float]:
    """Its optimum, and the milliseconds of the search alone, without building the network."""
    import pytoulbar2

    network = pytoulbar2.CFN(resolution=6)
    for box, costs in enumerate(unary):
        network.AddVariable(f"box{box}", range(len(costs)))
        network.AddFunction([box], costs.tolist())
    for pair in combinations(range(len(unary)), 2):
        network.AddFunction(list(pair), pairwise[pair].ravel().tolist())
    solution, ms = timed(network.Solve)
    return solution[0], ms


def solvers(bank: Bank, test: list[Scene]) -> Iterator[Row]:
    model, parameters = VotingModel(bank.examples()), METHODS["IFRC, joint"]
    for low, high in ((2, 6), (7, 10), (11, 18)):
        ours, theirs, same = [], [], 0
        for scene in (scene for scene in test if low <= len(scene.objects) <= high):
            surface = max(surfaces_of(scene), key=lambda surface: len(surface.members))
            objects = [scene.objects[index] for index in surface.members]
            silence = Evidence.of(objects, lambda _: None, len(model.classes))
            unary, pairwise = model.costs(silence, model.factors(surface.layout(), parameters))
            best, ms = timed(lambda: best_labellings(unary, pairwise, 1, parameters.work_budget))  # noqa: B023
            labels, their_ms = toulbar2(unary, pairwise)
            cost = sum(unary[box, label] for box, label in enumerate(labels)) + sum(
                pairwise[i, j, labels[i], labels[j]] for i, j in combinations(range(len(labels)), 2)
            )
            same += best.proven and abs(cost - best.costs[0]) < 1e-3
            ours.append(ms)
            theirs.append(their_ms)
        ratio = median(theirs) / median(ours)
        agreed = f"{same} of {len(ours)}"
        yield f"{low} to {high}", agreed, median(ours), median(theirs), ratio, at_least(ratio, 2)


def banks(scenes: list[Scene], test: list[Scene], folder: Path) -> Iterator[Row]:
    tens, random = list(islice(of_size(test, 10), SCENES_TIMED)), np.random.default_rng(SEED)
    write_scenes(one := folder / "one.jsonl", tens[:1])
    usual = None
    for size in (10, len(scenes), 10 * len(scenes), 50_000):
        with Bank(path := folder / f"{size}.db", create=True) as bank:
            bank.teach(grown(scenes, size, random))
            labeller = Labeller(bank)
            ms = median_ms_over(labeller.label, tens)
            published = median_ms_over(Labeller(bank, METHODS["IFRC, joint"]).label, tens)
            teach = median_ms_over(lambda scene: bank.teach([scene]), tens[:7])
            relabel = median_ms_over(lambda s: (bank.teach([s]), labeller.label(s)), tens[:7])  # noqa: B023
        command = run_command([*SPATIAL_CONTEXT, "label", one, "--bank", path])
        verdicts = [f"teaching {at_most(relabel, 50)}", f"command {at_most(command.seconds, 1.5)}"]
        usual = (ms, published) if size == len(scenes) else usual
        if size == 10 * len(scenes):
            growth = max(ms / usual[0], published / usual[1])
            verdicts.append(f"{growth:.2f}× the time: {at_most(growth, 2)}")
        yield size, ms, published, teach, relabel, command.seconds, "; ".join(verdicts)


def rooms(data: Path, folder: Path) -> Iterator[Row]:
    """ScanNet's largest rooms, cut to 60 boxes; the bank holds noisy copies of all its rooms."""
    scenes, random = read_scenes(data / ROOM_BOXES[0]), np.random.default_rng(SEED)
    large = sorted(scenes, key=lambda scene: -len(scene.objects))[:10]
    sixties = [replace(scene, objects=scene.objects[:60], name="") for scene in large]
    write_scenes(one := folder / "room.jsonl", sixties[:1])
    for size in (0, 1500):
        with Bank(path := folder / f"rooms-{size}.db", create=True) as bank:
            copies = (protocol.with_noise(scene, random, 0.5) for scene in cycle(scenes))
            bank.teach(replace(it, name=str(n)) for n, it in enumerate(islice(copies, size)))
            command = run_command([*SPATIAL_CONTEXT, "label", one, "--bank", path])
            labeller = Labeller(bank)
            ms = median_ms_over(labeller.label, sixties * 5)
            again = median_ms_over(lambda s: (bank.correct([s]), labeller.label(s)), sixties[:5])  # noqa: B023
        yield size, ms, at_most(ms, 3), again, command.megabytes, at_most(command.megabytes, 300)


def main() -> None:
    data = argument_parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        header = ("Rooms in the bank", "Label, ms", "Target", "Teach and label, ms", "MB", "Target")
        print_table(f"A room of 60 boxes ({CLOCK_NAME})", header, rooms(data, Path(folder)))
    scenes = protocol.keeping(kth(data), protocol.PAPER_CLASSES)
    training, test = protocol.random_folds(scenes, np.random.default_rng(SEED))[0]
    with Bank() as bank:
        bank.teach(training)
        header = ("Method", "Boxes", "Median ms", "Target")
        print_table(
            f"One labelling, 12 classes ({CLOCK_NAME})", header, labelling(bank, training, test)
        )
        header = ("Boxes", "Same optimum", "Ours, ms", "toulbar2, ms", "Ratio", "Target")
        print_table("The exact solver", header, solvers(bank, test))
    with tempfile.TemporaryDirectory() as folder:
        header = ("Scenes", "Default, ms", "IFRC, ms", "Teach, ms", "Teach and label, ms")
        rows = banks(scenes, test, Path(folder))
        print_table("Size of the bank, 10 boxes", (*header, "`label`, s", "Targets"), rows)


if __name__ == "__main__":
    main()
