"""A pretrained model's files, from the Hugging Face hub or from a folder."""

import json
import zlib
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Floats

DINOV2 = "facebook/dinov2-small"
SIGLIP = "google/siglip-base-patch16-224"
REVISIONS = {
    DINOV2: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    SIGLIP: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
}
CONFIG, WEIGHTS = "config.json", "model.safetensors"
_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "sentencepiece")


@dataclass(frozen=True)
class Checkpoint:
    """A model as the Transformers library saves it."""

    folder: Path
    config: dict[str, Any]

    def __getitem__(self, name: str) -> Floats:
        from safetensors import SafetensorError, safe_open

        try:  # Opened for each array, so that the file's pages do not stay in memory.
            with safe_open(self.folder / WEIGHTS, "numpy") as weights:
                return weights.get_tensor(name).astype(np.float32, copy=False)
        except SafetensorError as error:
            raise InputError(f"{self.folder / WEIGHTS}: {error}; download it again") from error

    def signature(self, array: str) -> str:
        """Tells these weights from any others, wherever they are kept."""
        return f"{self.config['model_type']}-{zlib.crc32(self[array].tobytes()):08x}"


def open_checkpoint(source: str, kind: str, *more_files: str) -> Checkpoint:
    """``source`` is a folder, or ``owner/name`` on the hub with an optional ``@revision``."""
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            "appearance needs its extra: in the project's folder, run pip install '.[appearance]',"
            " or on a robot scripts/install --appearance"
        )
    files, folder = (CONFIG, *more_files, WEIGHTS), Path(source).expanduser()
    if not folder.is_dir():
        if source.startswith(("/", ".", "~")) or source.count("/") != 1:
            raise InputError(f"{source}: no such folder, and no owner/name of a model on the hub")
        for file in files:
            folder = _downloaded(source, file).parent
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise InputError(f"{source}: the model's folder lacks {' and '.join(missing)}")
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        found = config["model_type"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / CONFIG}: not a model's configuration") from error
    if found != kind:
        raise InputError(f"{source}: a {kind} model is needed here, and this is a {found}")
    return Checkpoint(folder, config)


def is_installed(name: str) -> bool:
    """Whether one of the pinned models can be opened without a download."""
    if not all(map(find_spec, _EXTRA)):
        return False
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(name, WEIGHTS, revision=REVISIONS[name]), str)


def _downloaded(source: str, file: str) -> Path:
    """A pinned file that is in the hub's cache needs no network."""
    from huggingface_hub import hf_hub_download

    name, _, revision = source.partition("@")
    revision = revision or REVISIONS.get(name, "main")
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The client raises those of whichever HTTP library it is built on.
        raise InputError(
            f"{name} could not be downloaded ({type(error).__name__}): where there is a network, "
            f"run `hf download {name} --revision {revision} --local-dir DIR`, "
            "and give DIR as the model"
        ) from error
