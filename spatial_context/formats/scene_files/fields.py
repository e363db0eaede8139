"""The fields of one line of a scene file, to and from a `Scene`.

The rules are checked here, since pydantic would add 0.1 s to each start.
"""

import math
import reprlib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Box, Embedding, Scene, SceneObject, Support
from spatial_context.geometry.embeddings import EMBEDDING_TEXT

Value = TypeVar("Value")

# Where `Scene.extra` keeps support ids such as 0 or "desk", which a `Support` cannot hold.
_GIVEN_IDS = "_support_ids"
_TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")


class _Fields:
    """A JSON object whose known keys, in any letter case, are taken out one by one."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, dict):
            raise InputError(f"expected {{...}}, not {reprlib.repr(value)}")
        self.rest = dict(value)
        self._spelling = {key.strip().lower(): key for key in value}

    def take(self, key: str, convert: Callable[[Any], Value], wanted: str) -> Value | None:
        value = self.rest.pop(self._spelling.get(key), None)
        try:
            return None if value is None else convert(value)
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise InputError(f'"{key}" must be {wanted}, not {reprlib.repr(value)}') from None

    def need(self, key: str, convert: Callable[[Any], Value], wanted: str) -> Value:
        value = self.take(key, convert, wanted)
        if value is None:
            raise InputError(f'"{key}" is missing')
        return value


def scene_from_fields(value: Any) -> Scene:
    fields = _Fields(value)
    supports = _each("support", fields.take("supports", _list, "a list") or [], _support)
    given = [support.id for support in supports]
    if len(set(given)) < len(given):
        raise InputError("two supports have the same id")
    usable = all(isinstance(id_, int) and id_ > 0 for id_ in given)
    if not usable:
        supports = [replace(support, id=number) for number, support in enumerate(supports, 1)]
    ids = {id_: support.id for id_, support in zip(given, supports, strict=True)}
    objects = _each("object", fields.need("objects", _list, "a list"), partial(_object, ids))
    anchored = bool(fields.take("anchored", _flag, "true or false"))
    # Another program's "frame" may be a number, and stays among the extra fields.
    has_own_frame = anchored and isinstance(fields.rest.get("frame"), str)
    return Scene(
        tuple(objects),
        tuple(supports),
        name=fields.take("scene", _text, "text") or "",
        front=fields.take("front", _direction, "a direction [x, y]"),
        group=fields.take("group", _text, "text"),
        sensor_pose=fields.take("sensor_pose", lambda m: _matrix(m).reshape(4, 4), "4x4 numbers"),
        anchored=anchored,
        frame=fields.rest.pop("frame") if has_own_frame else "",
        stamp=fields.take("stamp_ns", _whole, "a whole number"),
        extra=fields.rest if usable else {**fields.rest, _GIVEN_IDS: given},
    )


def _each(kind: str, values: list[Any], convert: Callable[[Any], Value]) -> list[Value]:
    converted: list[Value] = []
    try:
        for value in values:
            converted.append(convert(value))
    except InputError as error:
        raise InputError(f"{kind} {len(converted)}: {error}") from error
    return converted


def _support(value: Any) -> Support:
    """With the id that the file gives it, whatever that is."""
    fields = _Fields(value)
    return Support(
        fields.need("id", _key, "a number or text"),
        fields.need("height", _finite, "a number"),
        fields.take("front", _direction, "a direction [x, y]"),
        fields.take("outline", lambda v: _matrix(v).reshape(len(v), 2), "a list of [x, y]"),
        bool(fields.take("floor", _flag, "true or false")),
        fields.take("object", _own_id, "an object's id"),
    )


def _object(support_ids: Mapping[Any, int], value: Any) -> SceneObject:
    fields = _Fields(value)
    box = Box(
        fields.need("center", _triple, "three numbers"),
        fields.need("size", _triple, "three numbers"),
        fields.take("yaw", _number, "a number") or 0.0,
    )
    support = fields.take("support", _key, "a number or text")
    if support is not None and support not in support_ids:
        raise InputError(f'its "support" {support!r} is not among the scene\'s "supports"')
    # Another program's id, such as "mug-3", stays among the extra fields.
    has_own_id = type(fields.rest.get("id")) is int
    embedding = None
    if EMBEDDING_TEXT.match(str(fields.rest.get("looks"))):
        embedding = fields.take("looks", Embedding.from_text, "as it was written")
    return SceneObject(
        box,
        id=fields.rest.pop("id") if has_own_id else None,
        support=support_ids.get(support),
        truncated=bool(fields.take("truncated", _flag, "true or false")),
        local_class=fields.take("local_class", _whole, "a whole number"),
        category=fields.take("category", _whole, "a whole number"),
        evidence=fields.take("evidence", _scores, "class names with scores of 0 or more") or {},
        shape_scores=fields.take("shape_scores", _scores, "class names with scores") or {},
        embedding=embedding,
        label=fields.take("label", _text, "text") or None,
        score=fields.take("score", _number, "a number"),
        runners_up=tuple((fields.take("runners_up", _scores, "names with scores") or {}).items()),
        confirmed=bool(fields.take("confirmed", _flag, "true or false")),
        extra=fields.rest,
    )


def _require(condition: bool, value: Value) -> Value:
    """For the converters below, whose errors `_Fields.take` puts into words."""
    if not condition:
        raise ValueError
    return value


def _list(value: Any) -> list[Any]:
    return _require(isinstance(value, list), value)


def _key(value: Any) -> Any:
    return _require(type(value) in (int, str), value)


def _own_id(value: Any) -> int | None:
    return value if type(_key(value)) is int else None


def _text(value: Any) -> str:
    """Composed, so that an accent typed on a Mac equals the same accent typed elsewhere."""
    text = unicodedata.normalize("NFC", str(_key(value))).strip()
    text.encode()  # Refuses half of a surrogate pair, which no file or store could hold.
    return text


def _flag(value: Any) -> bool:
    word = str(value).strip().lower()
    return _require(word in _TRUE + _FALSE, word in _TRUE)


def _number(value: Any) -> float:
    return math.nan if value is None else float(_require(type(value) is not bool, value))


def _finite(value: Any) -> float:
    number = _number(value)
    return _require(math.isfinite(number), number)


def _whole(value: Any) -> int:
    return _require(float(value).is_integer(), int(value))


def _triple(value: Any) -> tuple[float, float, float]:
    x, y, z = _list(value)
    return _number(x), _number(y), _number(z)


def _direction(value: Any) -> tuple[float, float]:
    x, y = map(_finite, _list(value))
    return _require(x != 0 or y != 0, (x, y))


def _matrix(value: Any) -> Any:
    matrix = np.array(value, float)
    return _require(bool(np.isfinite(matrix).all()), matrix)


def _scores(value: Any) -> dict[str, float]:
    scores = {_text(name): _finite(score) for name, score in value.items()}
    return _require(min(scores.values(), default=0) >= 0, scores)


def fields_of_scene(scene: Scene, digits: int | None = None) -> dict[str, Any]:
    """Plain Python values. Fields that say nothing are left out."""
    extra = dict(scene.extra)
    given_ids = dict(enumerate(extra.pop(_GIVEN_IDS, ()), 1))
    scanned = scene.sensor_pose is not None
    supports = [
        _present(
            id=given_ids.get(support.id, int(support.id)),
            height=_rounded(support.height, digits),
            front=_listed(support.front, digits),
            floor=bool(support.floor) or None,
            object=_int(support.object),
            outline=_listed(support.outline, digits),
        )
        for support in scene.supports
    ]
    return {
        **_present(scene=scene.name or None, group=scene.group, front=_listed(scene.front, digits)),
        **extra,
        **_present(
            objects=[_fields_of_object(it, given_ids, scanned, digits) for it in scene.objects],
            supports=supports if supports or scanned else None,
            sensor_pose=np.asarray(scene.sensor_pose).tolist() if scanned else None,
            anchored=bool(scene.anchored) or None,
            frame=scene.frame or None,
            stamp_ns=_int(scene.stamp),
        ),
    }


def _fields_of_object(
    item: SceneObject, given_ids: Mapping[int, Any], scanned: bool, digits: int | None
) -> dict[str, Any]:
    fields = _present(
        id=_int(item.id),
        label=item.label,
        score=None if item.score is None else _rounded(item.score, digits),
        confirmed=bool(item.confirmed) or None,
        center=[_rounded(value, digits) for value in item.box.center],
        size=[_rounded(value, digits) for value in item.box.size],
        yaw=_rounded(item.box.yaw, digits),
        support=given_ids.get(item.support, int(item.support)) if item.support else None,
        truncated=bool(item.truncated) or None,
        local_class=_int(item.local_class),
    )
    if scanned or item.category is not None:
        fields["category"] = _int(item.category)
    for key in ("evidence", "shape_scores", "runners_up"):
        if scores := dict(getattr(item, key)):
            fields[key] = {name: _rounded(score, digits) for name, score in scores.items()}
    if item.embedding:
        fields["looks"] = item.embedding.as_text()
    return {**fields, **item.extra}


def _rounded(value: float, digits: int | None) -> float:
    return float(value) if digits is None else round(float(value), digits)


def _listed(values: Any, digits: int | None) -> Any:
    if values is None:
        return None
    array = np.asarray(values, float)
    return (array if digits is None else array.round(digits)).tolist()


def _int(value: int | None) -> int | None:
    return None if value is None else int(value)


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
