"""How a later run knows that it is the same as an unfinished one."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.formats.bags.bag import is_bag_file
from spatial_context.formats.clouds import FileRecording
from spatial_context.formats.files.paths import listing
from spatial_context.formats.recording import Recording
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run_record import digest_of_file

_PACKAGE = Path(__file__).parents[1]


def fingerprint(recordings: Sequence[Recording | InputError], options: RunOptions) -> str:
    """Changes with all that shapes results: the inputs, the options, and this package."""
    digest = hashlib.blake2s()
    for fact in _facts(recordings, options):
        digest.update(repr(fact).encode())
    return digest.hexdigest()


def _facts(recordings: Sequence[Recording | InputError], options: RunOptions) -> Iterator[object]:
    memory = options.memory and options.memory.resolve()
    free = replace(options, jobs=1, scheduler=None, result_bag=False, restart=False)
    yield replace(free, memory=memory, bank=None, map=options.map and options.map.resolve())
    # These count by their content, so they may be touched or copied.
    shipped = (path for kind in ("py", "json", "npz") for path in _PACKAGE.rglob(f"*.{kind}"))
    for path in (*sorted(shipped), *options.knowledge_files):
        if path.exists() and path.stat().st_size:
            yield digest_of_file(path)
    for recording in recordings:
        if isinstance(recording, InputError):
            yield recording
            continue
        yield recording.options
        companions = recording.companions if isinstance(recording, FileRecording) else []
        for path in recording.paths + companions:
            # Scans are too large to read twice.
            for file in filter(is_bag_file, listing(path)) if path.is_dir() else [path]:
                status = file.stat() if file.exists() else None
                yield file.absolute(), status and (status.st_size, status.st_mtime_ns)
