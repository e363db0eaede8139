"""Declared parameters as ROS parameters."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from spatial_context.common.declarations import Declaration, Parameters
from spatial_context.errors import InputError
from spatial_context.formats.files.parameter_files import (
    check_section,
    is_declared_by_ros,
    read_sections,
    unknown_parameter,
)
from spatial_context.settings import NODE_DECLARATIONS, NODE_PARAMETERS

Kind = TypeVar("Kind", bound=Parameters)


class NodeParameters:
    """A node's parameters: ``parameters[FrameParameters]`` is the current set of that kind.

    The node must have declared its overrides automatically. A bad value raises `InputError`.

    Attributes:
        mistakes: Names and sections that were given but have no effect.
    """

    def __init__(self, node: Node, executable: str, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        overrides: dict[str, Any] = node.get_parameters_by_prefix("")
        given = {
            name: parameter.value
            for name, parameter in overrides.items()
            if not is_declared_by_ros(name)
        }
        for name in given:
            node.undeclare_parameter(name)
        self._sets = {kind: kind(**_known(kind, given)) for kind in NODE_PARAMETERS[executable]}
        for name, value in self.values().items():
            descriptor = _descriptor(NODE_DECLARATIONS[executable][name])
            node.declare_parameter(name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._change)

        self.mistakes = list(_file_mistakes(node.get_fully_qualified_name(), executable))
        for name in given:
            known = any(name in declared for declared in NODE_DECLARATIONS.values())
            if not known and not any(name in mistake for mistake in self.mistakes):
                self.mistakes.append(
                    unknown_parameter(name, NODE_DECLARATIONS[executable], NODE_DECLARATIONS)
                )

    def __getitem__(self, kind: type[Kind]) -> Kind:
        return cast(Kind, self._sets[kind])

    def values(self) -> dict[str, Any]:
        return {name: value for it in self._sets.values() for name, value in asdict(it).items()}

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        given = {parameter.name: parameter.value for parameter in parameters}
        before = self._sets
        try:
            self._sets = {kind: replace(it, **_known(kind, given)) for kind, it in before.items()}
            self._on_change()
        except InputError as error:
            self._sets = before
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _known(kind: type[Parameters], given: dict[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in kind.declarations() if name in given}


def _descriptor(declaration: Declaration) -> ParameterDescriptor:
    unit = f" [{declaration.unit}]" if declaration.unit else ""
    is_float = isinstance(declaration.default, float)
    descriptor = ParameterDescriptor(
        description=declaration.meaning + unit,
        additional_constraints=" | ".join(declaration.choices),
        read_only=not declaration.live,
        dynamic_typing=is_float,  # So that 1 serves for 1.0.
    )
    if declaration.bounds:
        low, high = declaration.bounds
        if is_float:
            span = FloatingPointRange(from_value=float(low), to_value=float(high))
            descriptor.floating_point_range = [span]
        else:
            descriptor.integer_range = [
                IntegerRange(from_value=int(low), to_value=int(high), step=1)
            ]
    return descriptor


def _file_mistakes(full_name: str, executable: str) -> Iterator[str]:
    """ROS passes over a section with a wrong name in silence, so read the files once more."""
    for path in (value for option, value in pairwise(sys.argv) if option == "--params-file"):
        try:
            sections = read_sections(Path(path))
            named = [section for section in sections if section.node == executable]
            if named and not any(section.reaches(full_name) for section in named):
                yield f"{path}: {named[0].path} is not this node, {full_name}; try /**/{executable}"
            for section in sections:
                renamed = section.reaches(full_name) and not section.is_for(executable)
                if section.node == executable or not (renamed or section.node in NODE_DECLARATIONS):
                    check_section(section, NODE_DECLARATIONS)
        except InputError as error:
            yield f"{path}: {error}"
