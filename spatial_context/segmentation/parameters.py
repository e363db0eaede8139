"""What a user may set."""

from dataclasses import dataclass

from spatial_context.common.declarations import Parameters, parameter
from spatial_context.geometry.parts import PRESETS


@dataclass(frozen=True, kw_only=True)
class SegmentationParameters(Parameters):
    preset: str = parameter(
        "all",
        "What to report: everything (all), things on tables (desk), or furniture (room).",
        choices=tuple(PRESETS),
    )
    saliency: str = parameter(
        "adapted",
        "By what the published method keeps a part: how far it stands out from walls and supports "
        "(adapted), Eq. 1-5 of Shin et al. (published), or nothing (none).",
        choices=("adapted", "published", "none"),
    )
