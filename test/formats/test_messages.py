"""Decoding PointCloud2 and images: the rows of faults that users of other stacks report."""

import array
import io
import re
import struct
from contextlib import suppress
from types import SimpleNamespace as Message

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.ros.images import cloud_of_pixels, color_pixels, depth_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import point_records
from spatial_context.formats.ros.topic_names import is_rectified

CODES = {"b": 1, "B": 2, "h": 3, "H": 4, "i": 5, "I": 6, "f": 7, "d": 8}
LENS = Lens(Intrinsics(2.0, 4.0, 1.0, 0.5))
HEADER = Message(stamp=Message(sec=3, nanosec=5), frame_id="camera")


def decoded(message):
    return cloud_of_records(point_records(message))


def packed(values, fields, step, *, row_padding=0, big=False):
    """A PointCloud2 built value by value, so that it shares nothing with the decoder."""
    rows, columns = values["x"].shape
    row_step = columns * step + row_padding
    data = bytearray(b"\xff" * rows * row_step)
    for name, offset, code in fields:
        for (row, column), value in np.ndenumerate(values[name]):
            place = row * row_step + column * step + offset
            struct.pack_into("<>"[big] + code, data, place, value.item())
    return Message(
        header=HEADER,
        height=rows,
        width=columns,
        fields=[Message(name=n, offset=o, datatype=CODES[c], count=1) for n, o, c in fields],
        is_bigendian=big,
        point_step=step,
        row_step=row_step,
        data=array.array("B", data),
        is_dense=True,
    )


def plain(points, **options):
    values = {axis: points[..., index] for index, axis in enumerate("xyz")}
    return packed(values, [("x", 0, "f"), ("y", 4, "f"), ("z", 8, "f")], 16, **options)


GRID = np.arange(36, dtype=np.float32).reshape(3, 4, 3)


@st.composite
def layouts(draw):
    kinds = {"rgb": "I", "ring": "H", "t": "d", **dict.fromkeys("xyz", draw(st.sampled_from("fd")))}
    if draw(st.booleans()):
        kinds["y"] = draw(st.sampled_from("fdhi"))
    fields, offset = [], 0
    for name in draw(st.permutations(sorted(kinds))):
        offset += draw(st.sampled_from([0, 0, 1, 4]))
        fields.append((name, offset, kinds[name]))
        offset += struct.calcsize(kinds[name])
    return fields, offset + draw(st.integers(0, 9))


@given(layouts(), st.integers(1, 4), st.integers(2, 5), st.integers(0, 7), st.booleans())
def test_any_layout_decodes_to_the_same_points(layout, rows, columns, row_padding, big):
    random = np.random.default_rng(0)
    points = random.integers(-999, 999, (rows, columns, 3))
    colors = random.integers(0, 256, (rows, columns, 3))
    values = dict(zip("xyz", np.moveaxis(points, -1, 0), strict=True))
    values.update(rgb=colors @ [1 << 16, 1 << 8, 1], ring=colors[..., 0], t=points[..., 0])

    cloud = decoded(packed(values, *layout, row_padding=row_padding, big=big))

    assert cloud.points.shape == ((columns, 3) if rows == 1 else (rows, columns, 3))
    assert cloud.points.dtype in (np.float32, np.float64) and cloud.points.flags.aligned
    assert np.array_equal(cloud.points.reshape(points.shape), points)
    assert np.array_equal(cloud.colors.reshape(colors.shape), colors)


def test_a_drivers_usual_layout_is_not_copied():
    message = plain(GRID)
    assert np.shares_memory(decoded(message).points, np.frombuffer(message.data, "u1"))


@pytest.mark.parametrize(
    ("row_padding", "declared"), [(0, 0), (8, 0), (0, 4), (8, 4), (0, 3 * 64), (0, 999)]
)
def test_a_wrong_row_step_is_settled_by_the_length(row_padding, declared):
    message = plain(GRID, row_padding=row_padding)
    message.row_step = declared
    assert np.array_equal(decoded(message).points, GRID)


@pytest.mark.parametrize(("size", "declared"), [(100, 64), (193, 0), (216, 64)])
def test_a_length_that_settles_nothing_gives_the_numbers(size, declared):
    message = plain(GRID)
    message.data, message.row_step = bytes(size), declared
    with pytest.raises(InputError, match=f"{size} bytes.*3 rows of 4 x 16 bytes.*{declared}"):
        decoded(message)


@given(
    st.dictionaries(
        st.sampled_from(["height", "width", "point_step", "row_step", "offset", "datatype"]),
        st.integers(0, 20) | st.integers(0, 2**32 - 1),
    ),
    st.integers(0, 200),
)
def test_a_malformed_cloud_decodes_or_raises_input_error(changes, size):
    message = plain(GRID)
    message.data = message.data[:size]
    for name, value in changes.items():
        setattr(message if hasattr(message, name) else message.fields[1], name, value)
    try:
        cloud = decoded(message)
    except InputError:
        return
    assert np.array(cloud.points).size == 3 * message.height * message.width


def test_missing_coordinates_are_named():
    message = plain(GRID)
    message.fields[2].name = "range"
    with pytest.raises(InputError, match="has x, y, range"):
        decoded(message)


def test_an_empty_cloud_needs_no_fields():
    message = plain(GRID)
    message.height, message.width, message.fields, message.data = 1, 0, [], b""
    assert decoded(message).points.shape == (0, 3)


def image(pixels, encoding, padding=0):
    rows = [row.tobytes() + bytes(padding) for row in pixels]
    return Message(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=pixels.dtype.byteorder == ">",
        step=len(rows[0]),
        data=b"".join(rows),
    )


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint16)).save(file, "PNG")
    return file.getvalue()


def rvl(pixels):
    numbers, previous = [], 0
    for run in re.finditer("(0*)(1*)", "".join("01"[bool(it)] for it in pixels.flat)):
        if run[0]:
            numbers += [len(run[1]), len(run[2])]
        for value in pixels.ravel()[slice(*run.span(2))].tolist():
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
    digits = ""
    for number in numbers:
        *more, last = f"{number:o}"[::-1]
        digits += "".join(f"{8 + int(digit):x}" for digit in more) + last
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.astype("<u4").tobytes()


MILLIMETRES = np.array([[1000, 0, 2000], [500, 4000, 1000]])
INVERSE = np.array([[200, 0, 100], [400, 50, 200]])
POINTS = [
    [[-0.5, -0.125, 1], [0, 0, 0], [1, -0.25, 2]],
    [[-0.25, 0.0625, 0.5], [0, 0.5, 4], [0.5, 0.125, 1]],
]


@pytest.mark.parametrize(
    "message",
    [
        image(MILLIMETRES.astype("u2"), "16UC1"),
        image(MILLIMETRES.astype(">u2"), "mono16", padding=3),
        image(np.where(MILLIMETRES, MILLIMETRES, 65535).astype("u2"), "16UC1"),
        image(np.where(MILLIMETRES, MILLIMETRES / 1000, np.nan).astype("f4"), "32FC1"),
        image(np.where(MILLIMETRES, MILLIMETRES / 1000, np.inf).astype(">f4"), "32FC1", padding=4),
        Message(format="16UC1; compressedDepth png", data=bytes(12) + png(MILLIMETRES)),
        Message(format="16UC1; png compressed", data=png(MILLIMETRES)),
        Message(format="16UC1; compressedDepth rvl", data=bytes(12) + rvl(MILLIMETRES)),
        Message(
            format="32FC1; compressedDepth rvl", data=struct.pack("<iff", 0, 200, 0) + rvl(INVERSE)
        ),
        Message(
            format="32FC1; compressedDepth", data=struct.pack("<iff", 0, 200, 0) + png(INVERSE)
        ),
    ],
)
def test_every_depth_encoding_gives_metres(message):
    assert np.allclose(cloud_of_pixels(depth_pixels(message), LENS).points, POINTS)


def test_a_colour_image_is_refused_as_depth():
    with pytest.raises(InputError, match="16UC1, mono16 or 32FC1, not 'rgb8'"):
        depth_pixels(image(np.zeros((2, 3, 3), "u1"), "rgb8"))


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_colours_come_out_as_rgb(encoding):
    pixel = [{"r": 1, "g": 2, "b": 3, "a": 9}[channel] for channel in encoding[:-1]]
    message = image(np.tile(np.uint8(pixel), (2, 3, 1)), encoding, padding=2)
    assert np.array_equal(color_pixels(message)(), np.tile([1, 2, 3], (2, 3, 1)))


def camera_info(k, p, model="", d=()):
    region = Message(x_offset=0, y_offset=0, width=0, height=0)
    return Message(height=480, width=640, k=k, p=p, d=d, distortion_model=model, roi=region)


def test_camera_info_prefers_the_rectified_matrix_and_follows_binning():
    k, p = [500, 0, 300, 0, 510, 200, 0, 0, 1], [520, 0, 320, 0, 0, 530, 240, 0, 0, 0, 1, 0]
    assert Lens.of(camera_info(k, [0] * 12)).for_image(480, 640) == Intrinsics(500, 510, 300, 200)
    assert Lens.of(camera_info(k, p)).for_image(240, 320) == Intrinsics(260, 265, 160, 120)
    with pytest.raises(InputError, match=r"1280x720.*640x480"):
        Lens.of(camera_info(k, p)).for_image(720, 1280)
    with pytest.raises(InputError, match="uncalibrated"):
        Lens.of(camera_info([0] * 9, [0] * 12))


@given(st.lists(st.just(0) | st.integers(0, 65535), min_size=1, max_size=40), st.data())
def test_rvl_is_lossless_and_damage_is_refused_or_harmless(values, draws):
    def decode(data):
        return depth_pixels(Message(format="16UC1; compressedDepth rvl", data=bytes(12) + data))()

    data = rvl(np.array([values]))
    assert decode(data).tolist() == [values]
    with pytest.raises(InputError, match="cut short"):
        decode(data[:-8])
    with suppress(InputError):
        assert decode(data[:8] + draws.draw(st.binary(max_size=40))).shape == (1, len(values))


def projected(x, y, model, d):
    """OpenCV's forward models, as its manual gives them."""
    r2 = x * x + y * y
    if model == "equidistant":
        angle = np.arctan(np.sqrt(r2))
        scale = (angle + sum(k * angle ** (3 + 2 * i) for i, k in enumerate(d))) / np.sqrt(r2)
        return x * scale, y * scale
    k1, k2, p1, p2, k3, k4, k5, k6 = [*d, 0, 0, 0][:8]
    scale = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    return (
        x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
    )


K, P = [500, 0, 319.5, 0, 510, 239.5, 0, 0, 1], [450, 0, 320, 0, 0, 450, 240, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.28, 0.09, 0.002, -0.003, 0.01]),
        ("plumb_bob", [0.26, -0.95, -0.005, 0.003, 1.16]),
        ("rational_polynomial", [5.2, 3.3, 1e-4, -6e-5, 0.17, 5.5, 5.0, 0.9]),
        ("equidistant", [-0.01, 0.04, -0.04, 0.007]),
        ("equidistant", [0, 0, 0, 0]),
    ],
)
def test_each_point_of_a_raw_image_projects_back_onto_its_pixel(model, d):
    info, depth = camera_info(K, P, model, d), np.full((480, 640), 2.0, np.float32)
    points = cloud_of_pixels(depth, Lens.of(info)).points.astype(float)
    x, y = projected(points[..., 0] / 2, points[..., 1] / 2, model, d)
    assert np.abs(500 * x + 319.5 - np.arange(640)).max() < 0.05
    assert np.abs(510 * y + 239.5 - np.arange(480)[:, None]).max() < 0.05
    assert Lens.of(info, rectified=True) == Lens(Intrinsics(450, 450, 320, 240), (480, 640))


def test_pixels_beyond_a_distortion_model_give_no_point_and_an_unknown_model_is_named():
    lens = Lens.of(camera_info(K, P, "plumb_bob", [-0.5, 0, 0, 0, 0]))
    found = np.isfinite(cloud_of_pixels(np.ones((480, 640), "f4"), lens).points).all(axis=2)
    assert found[240, 320] and not found[0, 0]
    with pytest.raises(InputError, match="'omni' with 5 numbers"):
        Lens.of(camera_info(K, P, "omni", [1.0] * 5))


def test_a_topic_s_name_tells_whether_it_is_rectified():
    names = ["/depth/image_rect_raw", "/sd/image_depth_rect", "/depth/image_raw", "/director/depth"]
    assert [*map(is_rectified, names)] == [True, True, False, False]
    assert is_rectified(names[2], "ignore") and not is_rectified(names[0], "undo")
