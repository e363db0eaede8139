"""Which pretrained models are used, and for what."""

from dataclasses import dataclass

from spatial_context.appearance.models.checkpoints import DINOV2, SIGLIP
from spatial_context.parameters import Parameters, parameter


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

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.classes.split(",")))))
