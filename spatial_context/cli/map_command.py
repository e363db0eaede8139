"""``spatial-context map``: what a map holds, where a thing is, and what has changed."""

import json
import math
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

from spatial_context.cli.terminal import aligned, complain
from spatial_context.errors import InputError
from spatial_context.formats.files.spreadsheet import csv_text
from spatial_context.formats.scene_files import scene_to_json
from spatial_context.mapping import Change, ObjectMap

if TYPE_CHECKING:
    from spatial_context.map_questions import Finding

_DIGITS = 4
_BOX_COLUMNS = ("x", "y", "z", "length", "width", "height", "yaw")
_COLUMNS = ("id", "label", "score", *_BOX_COLUMNS, "on", "first_seen", "last_seen")


def main(arguments: Namespace) -> None:
    with ObjectMap(arguments.map, writable=arguments.edits) as object_map:
        match arguments.action:
            case "list":
                _list(object_map, arguments)
            case "changes":
                since = None if arguments.since is None else _seconds(arguments.since)
                _print_changes(object_map.changes(since), arguments.json)
            case "history":
                _print_changes(object_map.history(arguments.id), arguments.json)
            case "name":
                object_map.name(arguments.id, arguments.label)
            case "forget":
                object_map.forget(arguments.id)
            case "find" | "correct":
                _ask(object_map, arguments)


def print_summary(object_map: ObjectMap) -> None:
    _mention_other_submaps(object_map)
    print(f"Map: {len(object_map.records())} things after visit {object_map.visit}")
    for change in object_map.changes():
        print(f"  {_change_text(change)}")


def _mention_other_submaps(object_map: ObjectMap) -> None:
    for other in object_map.submaps:
        if other is not object_map.submap:
            complain(
                f"the map has {len(other.listed())} more things in a place that it could not join"
                f" to this one; `map list --submap {other.id}` lists them"
            )


def _list(object_map: ObjectMap, arguments: Namespace) -> None:
    if arguments.submap is None:
        _mention_other_submaps(object_map)
    if arguments.json:
        print(scene_to_json(object_map.scene(arguments.submap), digits=_DIGITS))
        return
    rows = [
        (
            it.id,
            it.label,
            *(round(float(x), 3) for x in (it.score, *it.box.center, *it.box.size, it.box.yaw)),
            "floor" if it.on_floor else it.on or "",
            *map(_clock_time, (it.first_seen, it.last_seen)),
        )
        for it in object_map.records(submap=arguments.submap)
    ]
    if arguments.csv:
        print(csv_text([_COLUMNS, *rows]), end="")
        return
    cells = [[f"{it:.2f}" if isinstance(it, float) else str(it) for it in row] for row in rows]
    print(*aligned([_COLUMNS, *cells], str.rjust), sep="\n")


def _ask(object_map: ObjectMap, arguments: Namespace) -> None:
    from spatial_context.context import Bank, Labeller
    from spatial_context.map_questions import MapQuestions

    correcting = arguments.action == "correct"
    with Bank(arguments.bank, create=correcting) if arguments.bank else nullcontext() as bank:
        questions = MapQuestions(object_map, Labeller(bank))
        if correcting:
            questions.correct(arguments.id, arguments.label)
            return
        words = " ".join(arguments.words)
        found = questions.find(words, on=arguments.on, near=arguments.near, count=arguments.count)
    if not arguments.json and (not found or found[0].guess):
        print(f"The map has no such thing now.{' Guesses:' if found else ''}")
    for it in found:
        print(_json(_finding_fields(it)) if arguments.json else _finding_text(it))


def _finding_fields(found: "Finding") -> dict[str, Any]:
    fields = asdict(found)
    approach = found.approach and dict(zip(("x", "y", "yaw"), found.approach, strict=True))
    box = fields.pop("box")
    return {**fields, **box, "approach": approach}


def _finding_text(found: "Finding") -> str:
    text = f"{found.score:4.0%} {found.text}"
    if found.last_seen is not None:
        text += f" Last seen {_clock_time(found.last_seen)}."
    if found.approach:
        x, y, heading = found.approach
        text += f" Approach from ({x:.2f}, {y:.2f}), heading {math.degrees(heading):.0f}°."
    return text


def _print_changes(changes: list[Change], as_json: bool) -> None:
    for it in changes:
        fields = {key: value for key, value in asdict(it).items() if value is not None}
        print(_json(fields) if as_json else f"{_clock_time(it.time)}  {_change_text(it)}")
    if not (changes or as_json):
        print("No changes.")


def _change_text(change: Change) -> str:
    from spatial_context.context.queries.wording import coordinates

    where = f"from {coordinates(change.was)} to" if change.was else "at"
    return f"{change.change:5} {change.label} #{change.id}, {where} {coordinates(change.center)}"


def _json(fields: dict[str, Any]) -> str:
    rounded = json.loads(json.dumps(fields), parse_float=lambda it: round(float(it), _DIGITS))
    return json.dumps(rounded, ensure_ascii=False)


def _clock_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _seconds(text: str) -> float:
    try:
        if text.replace(".", "", 1).isdecimal():
            return float(text)
        return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    except ValueError:
        wanted = "a date such as 2030-01-31T08:00, or seconds since 1970"
        raise InputError(f"--since must be {wanted}, not {text!r}") from None
