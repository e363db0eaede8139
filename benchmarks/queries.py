"""Search and anomalies, on KTH's desks and in ScanNet's rooms."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from shapely.geometry import Polygon
from sklearn.metrics import roc_auc_score

from benchmarks.tables import at_least, at_most, print_table, run_sections
from benchmarks.timing import CLOCK_NAME, median_ms, median_ms_over, timed
from spatial_context.context import builtin_class
from spatial_context.context.queries import Questions
from spatial_context.context.queries.anomaly_detection import FLAGGED
from spatial_context.evaluation.datasets import fold_of, is_structure
from spatial_context.evaluation.naming.protocol import PAPER_CLASSES, desk_folds, random_folds
from spatial_context.evaluation.naming.trials import taught
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.scene import Scene, Support

SEARCH_TARGETS = ("Mouse", "Keyboard")
MOVED = ("Monitor", "Keyboard", "Mouse")
TRIES_FOR_A_FREE_PLACE = 200
FEWEST_SOUGHT, MOST_SOUGHT = 15, 30


def kth_folds(data, split=desk_folds):
    """For each fold: questions on a bank of the other scenes, those, and the test scenes."""
    splits = split(read_scenes(data / "kth" / "scenes.jsonl"), np.random.default_rng(0))
    for (training, _), (labeller, tested) in zip(splits, taught(splits), strict=True):
        yield Questions(labeller), training, tested


def instances(scenes, label):
    for scene in scenes:
        for index, found in enumerate(scene.objects):
            if found.label == label:
                yield scene, index


def without(scene, index):
    return replace(scene, objects=scene.objects[:index] + scene.objects[index + 1 :])


def unlabelled(scene):
    return replace(scene, objects=tuple(replace(found, label=None) for found in scene.objects))


def crowded(scenes, count):
    """One surface with so many boxes: the scenes side by side, five in a row."""
    objects = [
        replace(found, box=replace(found.box, center=tuple(np.add(found.box.center, shift))))
        for number, scene in enumerate(scenes)
        for shift in [(1.8 * (number % 5), 0.9 * (number // 5), 0)]
        for found in scene.objects
    ]
    return Scene(tuple(objects[:count]), (Support(1, 0.0),))


def moved(scene, index, random):
    """The scene with one box at a random place where it touches no other; None if there is none.

    The place lies within the rectangle that the scene's boxes span, so never off the desk.
    """
    box = scene.objects[index].box
    others = [Polygon(found.box.footprint()) for found in without(scene, index).objects]
    corners = np.vstack([found.box.footprint() for found in scene.objects])
    for x, y in random.uniform(corners.min(0), corners.max(0), (TRIES_FOR_A_FREE_PLACE, 2)):
        there = replace(box, center=(x, y, box.center[2]))
        footprint = Polygon(there.footprint())
        if not any(footprint.intersects(other) for other in others):
            objects = list(scene.objects)
            objects[index] = replace(objects[index], box=there)
            return replace(scene, objects=tuple(objects))
    return None


def search_rows(folds):
    for label in PAPER_CLASSES:
        errors = []
        for questions, training, tested in folds:
            mean = np.mean([s.objects[i].box.center for s, i in instances(training, label)], axis=0)
            for scene, index in instances(tested, label):
                places = questions.search(without(scene, index), label, count=3).places
                guesses = np.array([mean, *(place.position for place in places)])
                misses = np.hypot(*(guesses - scene.objects[index].box.center)[:, :2].T)
                # An empty desk gets no answer, which counts as the worst miss.
                errors.append(
                    (misses[0], misses[1:2].min(initial=np.inf), misses[1:].min(initial=np.inf))
                )
        baseline, first, best = (100 * np.median(errors, axis=0)).tolist()
        target = at_most(first / baseline, 0.5 if label in SEARCH_TARGETS else 1)
        yield label, len(errors), baseline, first, first / baseline, target, best


def anomaly_rows(folds, prepare=lambda scene: scene):
    """Each object's oddness where it was moved to, against that where it stood."""
    random = np.random.default_rng(0)
    trials = defaultdict(list)
    for questions, _, tested in folds:
        for scene in tested:
            before = questions.anomalies(prepare(scene)).oddness
            for index, found in enumerate(scene.objects):
                if found.label in MOVED and (changed := moved(scene, index, random)):
                    after = questions.anomalies(prepare(changed)).oddness
                    trial = (before[index], after[index], np.argmax(after) == index)
                    trials[found.label].append(trial)
    trials["All three"] = [trial for label in MOVED for trial in trials[label]]
    for label in (*MOVED, "All three"):
        before, after, first = np.array(trials[label], float).T
        auroc = float(roc_auc_score(np.repeat([0, 1], len(after)), np.append(before, after)))
        flagged = [float(np.mean(oddness >= FLAGGED)) for oddness in (after, before)]
        yield label, len(after), auroc, at_least(auroc, 0.9), *flagged, float(first.mean())


def room_rows(data):
    """The only thing of a class is taken from a room. The baseline is the middle of the rest."""
    questions, errors, flagged = Questions(), defaultdict(list), []
    for scene in read_scenes(data / "room_boxes" / "scannet.jsonl"):
        things = (it for it in scene.objects if not is_structure(it.label))
        things = [replace(it, label=builtin_class(it.label) or it.label) for it in things]
        if fold_of(scene.group) or len(things) < 5:
            continue
        scene, names = replace(scene, objects=tuple(things)), [it.label for it in things]
        flagged += [oddness >= FLAGGED for oddness in questions.anomalies(scene).oddness]
        for index, name in enumerate(names):
            if builtin_class(name) and names.count(name) == 1 and len(errors[name]) < MOST_SOUGHT:
                rest = without(scene, index)
                middle = np.mean([it.box.center for it in rest.objects], axis=0)
                guesses = [middle, *(it.position for it in questions.search(rest, name, 1).places)]
                misses = np.linalg.norm(np.subtract(guesses, things[index].box.center), axis=1)
                errors[name].append((misses[0], misses[1:].min(initial=np.inf)))
    for name in sorted(it for it in errors if len(errors[it]) >= FEWEST_SOUGHT):
        baseline, first = (100 * np.median(errors[name], axis=0)).tolist()
        yield name, len(errors[name]), baseline, first, at_most(first / baseline, 1)
    yield "Share of unmoved things flagged", len(flagged), None, float(np.mean(flagged)), ""


def missing_rows(folds):
    """The only object of a class is taken away, or its desk never had one. No `group` is given."""
    for label in MOVED:
        reported = defaultdict(list)
        for questions, training, tested in folds:
            had = {scene.group for scene, _ in instances(training + tested, label)}
            for scene in tested:
                own = [index for _, index in instances([scene], label)]
                if len(own) == 1 or scene.group not in had:
                    asked = replace(without(scene, own[0]) if own else scene, group=None)
                    answer = questions.anomalies(asked)
                    reported[len(own)].append(any(each.label == label for each in answer.missing))
        yield (
            label,
            *(
                cell
                for key in (1, 0)
                for cell in (len(reported[key]), float(np.mean(reported[key] or [np.nan])))
            ),
        )


def time_rows(folds):
    questions, _, tested = folds[0]
    crowd = crowded(tested, 200)
    for name, words in [("describe", ()), ("search", ("Mouse",)), ("anomalies", ())]:
        ask = partial(ask_of, name, words, Questions(questions.labeller))
        first = timed(partial(ask, tested[0]))[1]
        yield name, first, median_ms_over(ask, tested), median_ms(partial(ask, crowd), repeats=3)


def ask_of(name, words, questions, scene):
    return getattr(questions, name)(scene, *words)


def search(data):
    header = ["Class", "Objects", "Mean position", "First place", "Ratio", "Target", "Best of 3"]
    print_table("Search on unseen desks: median cm", header, search_rows([*kth_folds(data)]))


def rooms(data):
    header = ["Class", "Objects", "Middle of the room", "First place", "Target"]
    print_table("Search in rooms, built-in knowledge: median cm", header, room_rows(data))


def anomalies(data):
    folds = [*kth_folds(data)]
    header = ["Class", "Objects", "AUROC", "Target", "Flagged: moved", "Flagged: unmoved", "Oddest"]
    print_table("Anomalies: an object moved to a random free place", header, anomaly_rows(folds))
    print_table("The same, with no labels given", header, anomaly_rows(folds, unlabelled))


def missing(data):
    header = ["Class", "Taken away", "Reported", "Never had one", "Reported"]
    rows = missing_rows([*kth_folds(data, random_folds)])
    print_table("Share of scenes of taught desks in which a class is called missing", header, rows)


def speed(data):
    header = ["Question", "First after a change of the bank", "Median", "200 boxes"]
    rows = time_rows([next(kth_folds(data))])
    print_table(f"Milliseconds for a question ({CLOCK_NAME})", header, rows)


if __name__ == "__main__":
    run_sections(__doc__, {it.__name__: it for it in (search, rooms, anomalies, missing, speed)})
