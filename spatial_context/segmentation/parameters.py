"""What a user may set. Every distance threshold follows the cloud's own spacing and noise."""

from dataclasses import dataclass

from spatial_context.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class SegmentationParameters(Parameters):
    preset: str = parameter(
        "desk",
        "What to look for: things that stand on tables and shelves (desk), or furniture (room).",
        choices=("desk", "room"),
    )
    saliency: str = parameter(
        "adapted",
        "How parts are told from background: by how far they stand out from walls and supports "
        "(adapted), by Eq. 1-5 of Shin et al. (published), or not at all (none).",
        choices=("adapted", "published", "none"),
    )
