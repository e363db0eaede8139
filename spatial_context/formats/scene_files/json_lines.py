"""Cutting a file into JSON values, whether each has one line or is indented over many.

The json module cannot stream values, nor go on after a fault, so this finds where each begins.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from spatial_context.errors import InputError


def json_values(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Each value with its first line, or one `InputError` with the line of its first fault."""
    held: list[str] = []  # The lines of a value that has not ended yet.
    first, previous = 0, ""
    for number, line in enumerate(lines, 1):
        # Joining files leaves byte-order marks on later lines too.
        line = line.lstrip("\ufeff").rstrip()
        in_list = held and held[0].strip() in ("[", "[{")
        if held and not in_list and _begins_a_scene(line.lstrip(), previous):
            yield parsed(held, first)
            held = []
        if held:
            held.append(line)
        elif line:
            _, value = parsed([line], number)
            if isinstance(value, InputError):
                held, first = [line], number
            else:
                yield number, value
        previous = line or previous
    if held:
        yield parsed(held, first)


def parsed(lines: list[str], first: int) -> tuple[int, Any]:
    """``first`` and the value of the lines from there, or the line of their fault and an error."""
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
