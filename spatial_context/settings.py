"""The parameters of all stages and nodes, and the ROS parameter file that sets them."""

from dataclasses import dataclass, field
from pathlib import Path

from spatial_context.appearance import ImageModelParameters, WordParameters
from spatial_context.common.declarations import Parameters
from spatial_context.common.node_parameters import (
    BacklogParameters,
    BankParameters,
    FrameParameters,
    MapParameters,
    MemoryParameters,
    ObserverParameters,
    PhotoParameters,
    PlayerParameters,
    UnitParameters,
)
from spatial_context.context import ContextParameters
from spatial_context.discovery import DiscoveryParameters
from spatial_context.discovery.parameters import say_ignored
from spatial_context.errors import InputError
from spatial_context.formats.files.parameter_files import (
    ParameterSection,
    check_section,
    read_sections,
)
from spatial_context.segmentation import SegmentationParameters

NODE_PARAMETERS: dict[str, tuple[type[Parameters], ...]] = {
    "assembler_node": (FrameParameters,),
    "segmentation_node": (
        SegmentationParameters,
        UnitParameters,
        PhotoParameters,
        FrameParameters,
        BacklogParameters,
    ),
    "appearance_node": (ImageModelParameters, BacklogParameters),
    "discovery_node": (DiscoveryParameters, WordParameters, MemoryParameters, BacklogParameters),
    "ccs_node": (
        ContextParameters,
        BankParameters,
        FrameParameters,
        ObserverParameters,
        BacklogParameters,
    ),
    "map_node": (MapParameters, ContextParameters, BankParameters, BacklogParameters),
    "player_node": (PlayerParameters, FrameParameters, UnitParameters),
    "simulator_node": (),
}
NODE_DECLARATIONS = {
    node: {name: it for kind in kinds for name, it in kind.declarations().items()}
    for node, kinds in NODE_PARAMETERS.items()
}


@dataclass(frozen=True)
class Settings:
    """``frames`` and ``units`` are for whoever reads the input; the stages do not use them.

    ``appearance`` runs the image model on each scan that has colour.
    """

    segmentation: SegmentationParameters = field(default_factory=SegmentationParameters)
    discovery: DiscoveryParameters = field(default_factory=DiscoveryParameters)
    context: ContextParameters = field(default_factory=ContextParameters)
    frames: FrameParameters = field(default_factory=FrameParameters)
    units: UnitParameters = field(default_factory=UnitParameters)
    appearance: bool = False
    image_model: ImageModelParameters = field(default_factory=ImageModelParameters)
    words: WordParameters = field(default_factory=WordParameters)

    def __post_init__(self) -> None:
        if self.segmentation.saliency != "adapted" and self.discovery.method != "published":
            say_ignored("saliency", self.discovery.method)

    @property
    def needs_photos(self) -> bool:
        return self.appearance or bool(self.words.names)


def read_parameter_file(path: Path) -> list[ParameterSection]:
    """The sections of a ROS parameter file that are for our nodes, checked."""
    try:
        return [it for it in read_sections(path) if check_section(it, NODE_DECLARATIONS)]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_settings(path: Path) -> Settings:
    """The settings that the nodes of one sensor would take from this ROS parameter file."""
    sections = read_parameter_file(path)
    namespaces = sorted({section.namespace for section in sections if section.namespace})
    if len(namespaces) > 1:
        raise InputError(f"{path}: it sets up several sensors ({', '.join(namespaces)}); keep one")

    def values(node: str, kind: type[Parameters]) -> dict:
        return {
            name: value
            for section in sections
            if section.is_for(node)
            for name, value in section.values.items()
            if name in kind.declarations()
        }

    return Settings(
        SegmentationParameters(**values("segmentation_node", SegmentationParameters)),
        DiscoveryParameters(**values("discovery_node", DiscoveryParameters)),
        ContextParameters(**values("ccs_node", ContextParameters)),
        FrameParameters(**values("segmentation_node", FrameParameters)),
        UnitParameters(**values("segmentation_node", UnitParameters)),
        image_model=ImageModelParameters(**values("appearance_node", ImageModelParameters)),
        words=WordParameters(**values("discovery_node", WordParameters)),
    )
