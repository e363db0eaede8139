"""Listing folders in the order that people expect."""

import re
from pathlib import Path


def natural_key(path: Path) -> tuple[list[int | str], str]:
    """Sorts ``2.pcd`` before ``10.pcd``, and stamps such as ``7.25.png`` before ``7.3.png``."""
    key: list[int | str] = []
    for text, whole, fraction in re.findall(r"(\D*)(\d*)(\.\d+(?!\.\d))?", path.name.casefold()):
        key += [text, int(whole or -1), fraction]
    return key, path.name


def listing(folder: Path) -> list[Path]:
    """What a folder holds, in natural order and without hidden entries."""
    return sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=natural_key)
