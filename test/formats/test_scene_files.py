import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.errors import InputError
from spatial_context.formats.scene_files import read_scenes, scene_from_json, scene_to_json

MUG = {"label": "Tasse à café", "center": [1.7, 0.3, 0.07], "size": [0.12, 0.1, 0.14], "yaw": 0.2}
SCENE = {"scene": "a", "group": "desk01", "front": [0.0, -1.0], "objects": [MUG]}
LINE = json.dumps(SCENE, ensure_ascii=False)
XML = """<?xml version="1.0" encoding="utf-8"?>
<scenario><allObjects><object><name>mouse1</name>
<pose><x>1</x><y>2</y><z>0</z><roll>0</roll><pitch>0</pitch><yaw>1.5707963268</yaw></pose>
<dimensions><length>0.2</length><width>0.1</width><height>0.04</height></dimensions>
</object></allObjects></scenario>"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="scènes.jsonl", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def test_every_field_and_any_foreign_one_is_written_back():
    found = {
        **MUG,
        "id": "mug-3",
        "score": 0.5,
        "confirmed": True,
        "support": "desk",
        "truncated": True,
        "local_class": 0,
        "category": None,
        "evidence": {"Mug": 0.9},
        "runners_up": {"Glass": 0.25, "Bottle": 0.125},
        "Note": [1],
    }
    fields = {
        **SCENE,
        "objects": [found],
        "supports": [
            {"id": 0, "height": 0, "floor": True},
            {"id": "desk", "height": 0.7, "object": 4},
        ],
        "sensor_pose": [[float(row == column) for column in range(4)] for row in range(4)],
        "anchored": True,
        "frame": "map",
        "stamp_ns": 1_700_000_000_123_456_789,
        "ms": {"total": 1},
    }
    scene = scene_from_json(json.dumps(fields))
    assert scene.objects[0].support == scene.supports[1].id > 0
    assert json.loads(scene_to_json(scene)) == fields


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n\r\n\ufeff{LINE}",
        f"\n  {LINE}  \r{LINE}\n\n",
        f"{LINE}\n".replace('"center"', '"Center"').replace('"label"', '"LABEL"') * 2,
        f"{LINE}\n".replace("à", "a\u0300").replace('"Tasse', '" Tasse').replace("0.2", '"0.2"')
        * 2,
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(saved, text):
    assert [json.loads(scene_to_json(scene)) for scene in read_scenes(saved(text))] == [SCENE] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINE[:-9], "not JSON"),
        (LINE[: LINE.index(",") + 1], "not JSON"),
        ("[1]", "expected {"),
        ('{"scene": "b"}', '"objects" is missing'),
        (LINE.replace("center", "centre"), 'object 0: "center" is missing'),
        (LINE.replace("0.12, ", ""), 'object 0: "size" must be three numbers'),
        (LINE.replace("-1.0", "0"), '"front" must be a direction'),
        (LINE.replace('"yaw"', '"confirmed": "perhaps", "yaw"'), "true or false"),
        (LINE.replace('"yaw"', '"support": 2, "yaw"'), "2 is not among"),
    ],
)
def test_a_malformed_line_is_named_and_the_others_can_be_kept(saved, line, cause):
    path, errors = saved(f"{LINE}\n\n{line}\n{LINE}\n"), []
    with pytest.raises(InputError, match=rf"scènes.jsonl: line 3: .*{cause}"):
        read_scenes(path)
    assert len(read_scenes(path, errors.append)) == 2 and len(errors) == 1


values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)
OBJECT_KEYS = [*MUG, "id", "support", "evidence", "category", "confirmed", "score"]


@given(st.sampled_from([*SCENE, "supports", "sensor_pose", "stamp_ns", *OBJECT_KEYS]), values)
def test_any_value_anywhere_is_refused_or_survives_writing(key, value):
    changed = {"objects": [{**MUG, key: value}]} if key in OBJECT_KEYS else {key: value}
    try:
        line = scene_to_json(scene_from_json(json.dumps({**SCENE, **changed})))
    except InputError:
        return
    assert "objects" in json.loads(line, parse_constant=pytest.fail)


def test_an_impossible_box_is_left_for_the_labeller_to_report(saved):
    (scene,) = read_scenes(saved(LINE.replace("0.12", "NaN")))
    assert math.isnan(scene_from_json(scene_to_json(scene)).objects[0].box.size[0])


@pytest.mark.parametrize(
    ("text", "encoding", "cause"), [("\n", "utf-8", "empty"), (LINE, "utf-16", "not UTF-8")]
)
def test_an_unusable_file_is_named(saved, text, encoding, cause):
    with pytest.raises(InputError, match=f"scènes.jsonl: .*{cause}"):
        read_scenes(saved(text, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (XML, "utf-8"),
        ("\r\n" + XML.replace("\n", "\r\n").replace("pose>", "Pose>"), "utf-8-sig"),
        (XML.replace("utf-8", "utf-16") + "\n", "utf-16"),
        (XML.replace("utf-8", "utf-16") + "\n", "utf-16-be"),
    ],
)
def test_kth_poses_are_corners(saved, text, encoding):
    (scene,) = read_scenes(saved(text, "desk07_131023_Aft.XML", encoding).parent)
    (mouse,) = scene.objects
    assert (scene.name, scene.group, mouse.label) == ("desk07_131023_Aft", "desk07", "Mouse")
    assert mouse.box.center == pytest.approx((0.95, 2.1, 0.02))


@pytest.mark.parametrize("indent", [0, 2])
def test_indented_scenes_read_one_after_another_or_as_a_list(saved, indent):
    for text in (
        f"{json.dumps(SCENE, indent=indent)}\n" * 2,
        json.dumps([SCENE] * 2, indent=indent),
    ):
        scenes = read_scenes(saved(text, "a.json"))
        assert [json.loads(scene_to_json(scene)) for scene in scenes] == [SCENE] * 2


def test_a_trailing_comma_gives_one_error_at_its_line(saved):
    sound, errors = json.dumps({"objects": [MUG] * 3}, indent=2), []
    faulty = sound.replace('"yaw": 0.2', '"yaw": 0.2,', 1)
    assert len(read_scenes(saved(f"{faulty}\n{sound}"), errors.append)) == 1
    assert len(errors) == 1 and "line 15: not JSON: a comma" in str(errors[0])


def test_kth_errors_name_the_object_and_the_value(saved):
    with pytest.raises(InputError, match=r"a.xml: object 0: dimensions/width .* not '0,1'"):
        read_scenes(saved(XML.replace("0.1", "0,1"), "a.xml"))


def test_kth_xml_agrees_with_the_published_scene_file(real_data):
    published = {scene.name: scene for scene in read_scenes(real_data / "kth/scenes.jsonl")}
    for scene in read_scenes(real_data / "kth/xml"):
        for wanted in published[scene.name].objects:
            centers = [item.box.center for item in scene.objects if item.label == wanted.label]
            assert min(math.dist(center, wanted.box.center) for center in centers) < 2e-4
