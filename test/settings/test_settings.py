from pathlib import Path

import pytest

from spatial_context.errors import InputError
from spatial_context.formats.files.parameter_files import ParameterSection, values_for
from spatial_context.settings import Settings, read_settings

ROOT = Path(__file__).parents[2]
ROOM = "/**/segmentation_node:\n  ros__parameters:\n    preset: room\n    fixed_frame: café\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "réglages.yaml"
        path.write_bytes(text.encode(encoding))
        return read_settings(path)

    return read


def test_the_camera_s_shipped_file_holds_the_defaults():
    assert read_settings(ROOT / "config" / "rgbd.yaml") == Settings()


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_each_shipped_file_is_valid_and_has_its_sensor_s_preset(path):
    assert read_settings(path).segmentation.preset == ("room" if "laser" in path.name else "all")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ROOM, "utf-8-sig"),
        (ROOM, "utf-16"),
        ("\r\n" + ROOM.replace("\n", "\r\n\r\n"), "utf-8"),
        (ROOM.replace("/**/", ""), "utf-8"),
        (ROOM.replace("/**/", "/head/"), "utf-8"),
        (ROOM.replace("/segmentation_node", ""), "utf-8"),
        ("head:\n" + "".join(f"  {line}\n" for line in ROOM[4:].splitlines()), "utf-8"),
        (ROOM + "amcl:\n  ros__parameters: {max_beams: 60, use_sim_time: true}\n", "utf-8"),
        (ROOM + "laser_node:\n  ros__parameters: {port: /dev/ttyACM0, topic: scan}\n", "utf-8"),
        (ROOM + "imu_filter:\n  ros__parameters: {rate: 200, fixed_frame: odom}\n", "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text, encoding):
    settings = read(text, encoding)
    assert (settings.segmentation.preset, settings.frames.fixed_frame) == ("room", "café")


@pytest.mark.parametrize(("written", "value"), [("1", 1.0), ("1e-1", 0.1), (".5", 0.5)])
def test_numbers_read_as_in_ros(read, written, value):
    timeout = read(
        f"/**: {{ros__parameters: {{transform_timeout: {written}}}}}"
    ).frames.transform_timeout
    assert timeout == value and isinstance(timeout, float)


def test_a_later_section_wins(read):
    assert read("/**: {ros__parameters: {preset: desk}}\n" + ROOM).segmentation.preset == "room"


def test_a_node_takes_only_the_sections_that_reach_it():
    sections = [
        ParameterSection("/**", {"bank": "shared", "min_score": 0.2}),
        ParameterSection("/head/ccs_node", {"bank": "head's"}),
        ParameterSection("/laser/ccs_node", {"builtin": "never"}),
    ]
    assert values_for(sections, "/head/ccs_node") == {"bank": "head's", "min_score": 0.2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a ROS parameter file"),
        ("a: [", "not YAML"),
        ("preset: room", "not under ros__parameters"),
        ("ros__parameters: {preset: room}", "needs a node's name"),
        (ROOM.replace("ros__", "ros_"), "not under ros__parameters"),
        (ROOM.replace("preset", "Preset"), "did you mean preset?"),
        (ROOM.replace("room", "Room"), "one of all, desk, room"),
        (ROOM.replace("segmentation_node", "ccs_node"), "a parameter of segmentation_node"),
        (ROOM.replace("_node", ""), "did you mean segmentation_node?"),
        (ROOM.replace("segmentation_node", "perception"), "those of segmentation_node"),
        (ROOM + "    transform_timeout: -1", "from 0 to 10 s"),
        (ROOM.replace("**", "head") + ROOM.replace("**", "laser"), "several sensors"),
    ],
)
def test_a_mistake_is_named_with_the_file(read, text, cause):
    with pytest.raises(InputError, match="réglages") as raised:
        read(text)
    assert cause in str(raised.value)
