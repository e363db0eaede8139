"""Parameters, each declared once with its default, unit, range and meaning.

ROS parameters, YAML checking and the reference page all read these declarations.
"""

import dataclasses
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

from spatial_context.errors import InputError

Value = TypeVar("Value", bool, int, float, str)

_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


@dataclass(frozen=True)
class Declaration:
    """What is known about a parameter. A ``live`` one can change while a node runs."""

    default: Any
    meaning: str
    unit: str
    bounds: tuple[float, float] | None
    choices: tuple[str, ...]
    live: bool

    def checked(self, name: str, value: Any) -> Any:
        """The value as the declared type, so that ``1`` serves for ``1.0``."""
        kind = type(self.default)
        accepted, wanted = _KINDS[kind]
        if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
            raise InputError(f"{name} must be {wanted}, not {value!r}")
        value = kind(value)
        if self.bounds and not self.bounds[0] <= value <= self.bounds[1]:
            span = f"{self.bounds[0]:g} to {self.bounds[1]:g} {self.unit}".strip()
            raise InputError(f"{name} must be from {span}, not {value!r}")
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")
        return value


def parameter(
    default: Value,
    meaning: str,
    *,
    unit: str = "",
    bounds: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = True,
) -> Value:
    """Declare a field of a `Parameters` dataclass."""
    declaration = Declaration(default, meaning, unit, bounds, choices, live)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Base of each stage's parameters. Values are checked as they are set."""

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {field.name: field.metadata["declaration"] for field in dataclasses.fields(cls)}

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))
