import gzip
import pickle
import resource
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from spatial_context import simulation
from spatial_context.cli.main import main
from spatial_context.discovery import Discovery, DiscoveryParameters, read_memory
from spatial_context.errors import InputError
from spatial_context.evaluation.matching import match_points
from spatial_context.pipeline import Pipeline

KILLED = """
import os, pickle, signal, sys
from pathlib import Path
from spatial_context.discovery import Discovery
discovery = Discovery(Path(sys.argv[1]))
first, second = pickle.load(sys.stdin.buffer)
discovery.observe(*first)
discovery.name(1, "Mug")
discovery.merge(2, 3)
assert discovery.observe(*second).objects[0].category == 4
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def memory(tmp_path, scan, pairs):
    path = tmp_path / "mémoire 1.sqlite"
    with Discovery(path) as discovery:
        discovery.observe(*scan(pairs))
    return path


def listed(path):
    return [(one.id, one.name) for one in read_memory(path).categories()]


def test_categories_and_names_outlast_a_restart_in_one_file(memory, thing, scan):
    with Discovery(memory) as discovery:
        discovery.name(2, "Book")
        before = discovery.categories()
    assert list(memory.parent.iterdir()) == [memory]
    with Discovery(memory) as discovery:
        np.testing.assert_array_equal(discovery.categories()[1].points, before[1].points)
        (book,) = discovery.observe(*scan([thing("book", yaw=2)])).objects
    assert (book.category, list(book.evidence)) == (2, ["Book"])


def test_what_was_acknowledged_outlasts_a_kill(tmp_path, thing, scan, pairs):
    path, scans = tmp_path / "memory", [scan(pairs), scan([thing("screen", x) for x in (0, 1)])]
    child = subprocess.run([sys.executable, "-c", KILLED, path], input=pickle.dumps(scans))
    assert child.returncode == -9
    with Discovery(path) as discovery:
        assert discovery.catalogue.resolve(3) == 2
    assert listed(path) == [(1, "Mug"), (2, None), (4, None)]


def test_a_second_writer_is_refused_but_a_reader_is_not(memory, tmp_path):
    (link := tmp_path / "link").symlink_to(memory)
    with Discovery(memory) as first:
        for path in (memory, link):
            with pytest.raises(InputError, match="another run or node is writing"):
                Discovery(path)
        first.name(1, "Mug")
        assert listed(memory)[0] == (1, "Mug")
    Discovery(memory).close()


def refused_untouched(path, reason, parameters=None):
    before = path.read_bytes()
    with pytest.raises(InputError, match=reason) as caught:
        Discovery(path, parameters)
    assert path.name in str(caught.value)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 1", "another kind"),
        ("UPDATE state SET descriptor_version = 0", "descriptors of version 0"),
        ("UPDATE examples SET shape = x'00'", "damaged"),
        ("UPDATE examples SET size = x'ffffffffffffffffffffffff'", "damaged"),
        ("UPDATE examples SET objects = 'many'", "damaged"),
        ("DELETE FROM examples WHERE category = 2", "damaged"),
        ("INSERT INTO categories VALUES (4, NULL, 5), (5, NULL, 4)", "damaged"),
        ("DROP TABLE examples", "no such table"),
    ],
)
def test_a_changed_file_is_refused_untouched(memory, change, reason):
    with closing(sqlite3.connect(memory)) as connection, connection:
        connection.execute(change)
    refused_untouched(memory, reason)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:9000],
        lambda data: b"text" * 99,
        lambda data: data[:4096].ljust(len(data)),
    ],
)
def test_a_damaged_file_is_refused_untouched(memory, damage):
    memory.write_bytes(damage(memory.read_bytes()))
    refused_untouched(memory, "not a usable category memory")


def test_other_descriptor_settings_are_refused_untouched(memory):
    refused_untouched(
        memory, "furniture_metric was fitted", DiscoveryParameters(furniture_metric="plain")
    )


def test_restore_takes_the_file_back_unless_another_has_written(memory, thing, scan):
    with Discovery(memory) as discovery:
        snapshot = pickle.dumps(discovery.snapshot())
        discovery.observe(*scan([thing("screen", x) for x in (0, 1)]))
    assert len(listed(memory)) == 4
    with Discovery(memory) as discovery:
        discovery.restore(pickle.loads(snapshot))
    assert len(listed(memory)) == 3
    assert main(["categories", "name", "1", "Mug", "--memory", str(memory)]) == 0
    with Discovery(memory) as discovery, pytest.raises(InputError, match="has changed"):
        discovery.restore(pickle.loads(snapshot))
    assert listed(memory)[0] == (1, "Mug")


def test_the_command_lists_draws_names_merges_and_forgets(memory, tmp_path, capsys):
    def run(*words):
        status = main(["categories", *map(str, words), "--memory", str(memory)])
        return status, "".join(capsys.readouterr())

    assert run("name", 3, "Box'); --") == (0, "Category 3 is Box'); --.\n")
    assert run("merge", 2, 3)[0] == run("forget", 1)[0] == 0
    status, table = run("list", "--picture", tmp_path / "sheet.png")
    assert (status, len(table.splitlines())) == (0, 2)
    assert table.endswith("Box'); --\n")
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert np.array(sheet).std() > 0
    assert run("forget", 1) == (1, "spatial-context: there is no category 1\n")
    assert run("name", 2, "two\nlines")[0] == run("list", "--picture", memory)[0] == 1
    assert listed(memory) == [(2, "Box'); --")]


@pytest.mark.parametrize("words", [["list"], ["name", "1", "Mug"]])
def test_the_command_makes_no_memory(tmp_path, capsys, words):
    assert main(["categories", *words, "--memory", str(tmp_path / "typo")]) == 1
    assert "no such category memory" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(3))
def test_every_id_handed_out_resolves_through_learning_edits_and_restarts(
    tmp_path, thing, scan, seed
):
    random, path, handed_out = np.random.default_rng(seed), tmp_path / "memory", set()
    for _ in range(3):
        with Discovery(path, DiscoveryParameters(category_distance=0.5)) as discovery:
            for _ in range(25):
                kinds = random.choice(["mug", "can", "book", "carton", "screen"], 8)
                things = [
                    thing(kind, *random.uniform(-3, 3, 2), scale=6 ** random.uniform(-1, 1))
                    for kind in kinds
                ]
                objects = discovery.observe(*scan(things, samples=20)).objects
                handed_out |= {found.category for found in objects if found.category}
            first, second, third = random.choice(sorted(handed_out), 3).tolist()
            discovery.merge(first, second)
            discovery.name(third, "Named")
            living = {one.id for one in discovery.categories()}
            resolved = {category: discovery.catalogue.resolve(category) for category in handed_out}
        assert set(resolved.values()) <= living
        stored = read_memory(path)
        assert {category: stored.resolve(category) for category in handed_out} == resolved
    assert len(stored.examples) > 128, "too few to make consolidation take only a part"


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_on_a_full_disk_learning_goes_on_and_edits_leave_no_trace(memory, thing, scan):
    screens = scan([thing("screen", x) for x in (0, 1)])
    with Discovery(memory) as discovery:
        with full_disk():
            assert [found.category for found in discovery.observe(*screens).objects] == [4, 4]
            for edit, *words in [("name", 1, "Mug"), ("merge", 1, 2), ("forget", 3)]:
                with pytest.raises(InputError, match="cannot write"):
                    getattr(discovery, edit)(*words)
        assert f"{memory}: cannot write" in discovery.memory.fault
        for _ in range(30):
            discovery.observe(*screens)
        assert not discovery.memory.fault
        assert listed(memory) == [(category, None) for category in (1, 2, 3, 4)]


def test_a_memory_in_a_read_only_folder_is_read_and_left_alone(memory, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # Permissions do not bind root.
    with Discovery(memory) as discovery:
        assert len(discovery.categories()) == len(listed(memory)) == 3
        assert list(memory.parent.iterdir()) == [memory]
        with pytest.raises(InputError, match="readonly"):
            discovery.snapshot()


@pytest.fixture
def released(tmp_path):
    """Written by 0.1.0, from simulated desks under `desk` and then offices under `room`."""
    path = tmp_path / "memory"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("memory-1.sqlite.gz").read_bytes()))
    return path


def test_the_names_in_a_released_memory_still_go_to_their_things(released):
    scans = [*simulation.desk_scans(5, 4), *simulation.office_scans(5, 8)]
    named = Counter()
    with Pipeline(memory=released) as pipeline:
        for scan in scans:
            pipeline.reset()
            found = pipeline.process(scan.cloud)
            true = match_points(found.point_ids, scan)
            for thing in found.scene.objects:
                named.update(
                    (name, scan.classes.get(true.get(thing.id))) for name in thing.evidence
                )
    pairs = {"Beaker": "Mug", "Synthesiser": "Keyboard", "Throne": "Chair", "Urn": "Bin"}
    assert min(named[pair] for pair in pairs.items()) >= 3


def test_a_released_memory_opens_whole_and_gets_a_lasting_identity(released, tmp_path, scan):
    names = {3: "Beaker", 5: "Synthesiser", 8: "Throne", 10: "Urn"}
    assert listed(released) == [(category, names.get(category)) for category in range(1, 13)]
    with Discovery(released) as discovery, Discovery(tmp_path / "other") as other:
        ours, theirs = (it.observe(*scan([])).extra["memory"] for it in (discovery, other))
    assert ours == read_memory(released).identity != theirs


def test_a_support_names_its_object_by_the_lasting_id(thing, scan):
    parts, grouping = scan([thing("mug"), thing("carton", 1)])
    grouping = replace(grouping, supports=(replace(parts.supports[0], object=2),))
    scene = Discovery(first_id=50).observe(parts, grouping)
    assert scene.supports[0].object == scene.objects[1].id == 51
