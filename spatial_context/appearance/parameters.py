"""Which pretrained models are used, and for what."""

import re
from dataclasses import dataclass

from spatial_context.appearance.models.checkpoints import DINOV2, SIGLIP
from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN
from spatial_context.parameters import Parameters, parameter

MOST_NAMES = 500


@dataclass(frozen=True, kw_only=True)
class ImageModelParameters(Parameters):
    image_model: str = parameter(
        DINOV2, "A DINOv2 model: its folder, or its name on the Hugging Face hub.", live=False
    )
    threads: int = parameter(
        0, "For the image model. 0: one for each core, up to four.", bounds=(0, 256), live=False
    )


@dataclass(frozen=True, kw_only=True)
class WordParameters(Parameters):
    classes: str = parameter("", "Class names of your own, with commas between them.", live=False)
    words_model: str = parameter(
        SIGLIP, "The SigLIP model that scores them: its folder, or its name on the hub.", live=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.names) > MOST_NAMES:
            raise InputError(f"classes has {len(self.names)} names, and the most is {MOST_NAMES}")

    @property
    def names(self) -> list[str]:
        names = dict.fromkeys(map(str.strip, re.split("[,\n]", self.classes)))
        return [name for name in names if name.casefold() not in ("", UNKNOWN)]
