"""ROS 2 parameter files, read as the nodes read them but with mistakes named."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from spatial_context.common.declarations import Declaration
from spatial_context.errors import InputError

_VALUES_KEY = "ros__parameters"
_WILDCARDS = ("*", "**")
_MISSPELLING = 0.85  # difflib's ratio: one or two letters in a node's name
# Ours, but other nodes have them too, so they do not show whom a section is meant for.
_COMMON_NAMES = {"fixed_frame", "transform_timeout", "depth_scale", "unit", "method", "radius"}
_COMMON_NAMES |= {"bag", "topic", "rate", "loop"}


class _Loader(yaml.SafeLoader):
    """Reads ``1e-3`` as a number, as ROS does; YAML 1.1 wants ``1.0e-3``."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


@dataclass(frozen=True)
class ParameterSection:
    """One ``ros__parameters`` block, under a path such as ``/**/ccs_node``."""

    path: str
    values: Mapping[str, Any]

    @property
    def node(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def namespace(self) -> str:
        """Without wildcards, so empty if the section does not tie itself to one."""
        return "/".join(name for name in self.path.split("/")[:-1] if name not in _WILDCARDS)

    def is_for(self, node: str) -> bool:
        """Whether it reaches a node of this name, in some namespace."""
        return self.node in (node, *_WILDCARDS)

    def reaches(self, full_name: str) -> bool:
        return re.fullmatch(self.path.replace("/*", r"(/\w+)"), full_name) is not None


def read_sections(path: Path) -> list[ParameterSection]:
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict):
        raise InputError(f"not a ROS parameter file: it needs a node's name, then {_VALUES_KEY}")
    return list(_sections_under("", document))


def values_for(sections: Iterable[ParameterSection], full_name: str) -> dict[str, Any]:
    """What they set for the node of this name, such as ``/head/ccs_node``."""
    return {
        name: it for each in sections if each.reaches(full_name) for name, it in each.values.items()
    }


def _sections_under(path: str, mapping: dict) -> Iterator[ParameterSection]:
    for key, content in mapping.items():
        if not isinstance(content, dict):
            what = "holds no parameters" if key == _VALUES_KEY else f"is not under {_VALUES_KEY}"
            raise InputError(f"{key} in {path or 'the top level'} {what}")
        if key != _VALUES_KEY:
            yield from _sections_under(f"{path}/{str(key).strip('/')}", content)
        elif path:
            yield ParameterSection(path, {str(name): value for name, value in content.items()})
        else:
            raise InputError(f"{_VALUES_KEY} needs a node's name, or /**, above it")


def is_declared_by_ros(name: str) -> bool:
    return name.startswith(("use_sim_time", "start_type_description_service", "qos_overrides"))


def check_section(
    section: ParameterSection, nodes: Mapping[str, Mapping[str, Declaration]]
) -> bool:
    """Whether the section is for one of ``nodes``. Raises if it is meant to be, but is wrong."""
    values = {name: it for name, it in section.values.items() if not is_declared_by_ros(name)}
    readers = [node for node in nodes if section.is_for(node)]
    if not readers:
        _check_foreign(section.node, values, nodes)
        return False
    declared = {name: it for node in readers for name, it in nodes[node].items()}
    for name, value in values.items():
        if name not in declared:
            raise InputError(f"{section.path}: {unknown_parameter(name, declared, nodes)}")
        declared[name].checked(f"{section.path}: {name}", value)
    return True


def unknown_parameter(
    name: str, declared: Mapping[str, Declaration], nodes: Mapping[str, Mapping[str, Declaration]]
) -> str:
    """Says that there is no such parameter, and what may have been meant."""
    if owners := [node for node in nodes if name in nodes[node]]:
        return f"{name} is a parameter of {' and '.join(owners)}"
    nearest = difflib.get_close_matches(name.lower(), declared, 1)
    return f"there is no parameter {name}" + "".join(f"; did you mean {it}?" for it in nearest)


def _check_foreign(
    name: str, values: Mapping[str, Any], nodes: Mapping[str, Mapping[str, Declaration]]
) -> None:
    """A robot's file may also set other nodes, but this one may be ours under a wrong name."""
    for node, declared in nodes.items():
        all_ours = bool(values) and values.keys() <= declared.keys()
        telling = (values.keys() & declared.keys()) - _COMMON_NAMES
        spellings = [name.lower(), f"{name.lower()}_node"]
        if (all_ours or telling) and difflib.get_close_matches(node, spellings, 1, _MISSPELLING):
            raise InputError(f"there is no node {name}; did you mean {node}?")
        if all_ours and telling:
            raise InputError(f"there is no node {name}, and its parameters are those of {node}")
