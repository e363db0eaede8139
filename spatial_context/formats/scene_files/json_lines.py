"""Cutting a file into JSON values, whether each has one line or is indented over many."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from spatial_context.errors import InputError


def json_values(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Each value with its first line, or one `InputError` with the line of its first fault."""
    held: list[str] = []
    first, previous = 0, ""
    for number, line in enumerate(lines, 1):
        # Joining files leaves byte-order marks on later lines too.
        line = line.lstrip("\ufeff").rstrip()
        if held and _begins_a_scene(line.lstrip(), previous) and held[0].strip() not in ("[", "[{"):
            yield parsed(held, first)
            held = []
        if held:
            held.append(line)
        elif line and isinstance((alone := parsed([line], number))[1], InputError):
            held, first = [line], number
        elif line:
            yield alone
        previous = line or previous
    if held:
        yield parsed(held, first)


def parsed(lines: list[str], first: int) -> tuple[int, Any]:
    text = "\n".join(lines).rstrip()
    try:
        return first, json.loads(text)
    except json.JSONDecodeError as error:
        before = text[: error.pos].rstrip()
        if before.endswith(",") and text[error.pos :].startswith(("]", "}")):
            return first + before.count("\n"), InputError("not JSON: a comma before ] or }")
        return first + error.lineno - 1, InputError(f"not JSON ({error.msg}, column {error.colno})")
    except RecursionError:
        return first, InputError("nested too deeply to be a scene")


def _begins_a_scene(line: str, previous: str) -> bool:
    """After a comma or a bracket, a line that opens with a brace is more likely an object."""
    nested = previous.endswith((",", "[", ":")) and '"objects"' not in line.lower()
    return line.startswith("{") and not nested
