"""Listing folders, and saying which file an error is about."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spatial_context.errors import InputError


def natural_key(path: Path) -> tuple[list[int | str], str]:
    """Sorts ``2.pcd`` before ``10.pcd``, and stamps such as ``7.25.png`` before ``7.3.png``."""
    key: list[int | str] = []
    for text, whole, fraction in re.findall(r"(\D*)(\d*)(\.\d+(?!\.\d))?", path.name.casefold()):
        key += [text, int(whole or -1), fraction]
    return key, path.name


def listing(folder: Path) -> list[Path]:
    """What a folder holds, in natural order and without hidden entries."""
    return sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=natural_key)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put ``place`` in front of any complaint about the input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from error
