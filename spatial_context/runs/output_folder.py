"""A run's output folder. It replaces only files that a run wrote and nobody has changed."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spatial_context.errors import InputError
from spatial_context.formats.recording import RUN_RECORD
from spatial_context.report.page import Report, replacing_whole
from spatial_context.runs.run_record import DamagedRecord, RunRecord, digest_of, digest_of_file


class OutputFolder:
    """``scans.jsonl`` grows by a line for each scan, once that scan's other files are whole.

    Attributes:
        set_aside: Where ``restart`` has moved a damaged record, and the files that it listed.
    """

    def __init__(self, path: Path, *, with_bag: bool = False, restart: bool = False) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: the output must be a folder, and this is a file")
        self.path = path
        self.scans_file = path / "scans.jsonl"
        self.bag_files = [path / "results/results.db3", path / "results/metadata.yaml"]
        self._with_bag = with_bag
        self.report = Report(path, self.replacing)
        self.set_aside: Path | None = None
        record = path / RUN_RECORD
        if restart and record.exists() and not record.stat().st_size:
            self._set_aside()
        try:
            self.record = RunRecord(path)
        except DamagedRecord:
            if not restart:
                raise
            self._set_aside()
            self.record = RunRecord(path)

    def labels_file(self, number: int) -> Path:
        return self.path / f"labels/{number:06}.npy"

    def lines(self) -> Iterator[dict[str, Any]]:
        """What ``scans.jsonl`` holds."""
        with self.scans_file.open("rb") as file:
            yield from map(json.loads, file)

    def check(self, kept: int) -> None:
        """Refuse now if going on after ``kept`` scans would replace a file that is not ours."""
        for path in self._in_the_way(kept):
            self._check(path)

    def rewind(self, kept: int) -> None:
        """Leave the folder as it was after its first ``kept`` scans."""
        self._check(self.scans_file)
        self.scans_file.unlink(missing_ok=True)
        if kept:
            self.record.drop_scans(kept)
        else:
            self.record.drop_progress()
        for path in self._in_the_way(kept):
            path.unlink()
        if kept:
            self.write(self.scans_file, self.record.lines())
        else:
            self.record.drop_files()

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """Like `replacing_whole`. After a kill, the old file and the new one both count as ours."""
        self._check(path)
        with replacing_whole(path) as partial:
            yield partial
            self.record.claim(path, digest_of_file(partial))

    def write(self, path: Path, pieces: Iterable[bytes]) -> None:
        """The same without reading the file back, which would cost each scan 0.1 ms."""
        self._check(path)
        with replacing_whole(path) as partial:
            with partial.open("wb") as file:
                digest = digest_of(piece for piece in pieces if file.write(piece))
            self.record.claim(path, digest)

    def add_scan(self, number: int, line: bytes, place: str) -> None:
        self.record.add_scan(number, line, place)
        with self.scans_file.open("ab") as file:
            file.write(line)

    def close(self) -> None:
        self.record.close()

    def _set_aside(self) -> None:
        """Any of the outputs may hold a person's corrections, so none is deleted."""
        self.set_aside = Path(tempfile.mkdtemp(prefix="before-restart-", dir=self.path))
        for path in [*self._outputs(0, self.bag_files), *self.path.glob(f"{RUN_RECORD}*")]:
            moved = self.set_aside / path.relative_to(self.path)
            moved.parent.mkdir(exist_ok=True)
            path.rename(moved)

    def _check(self, path: Path) -> None:
        if not os.path.lexists(path) or self.record.owns(path):
            return
        if path == self.scans_file and self._holds_only_our_lines():
            return
        ours = self.record.digests(path) or (path == self.scans_file and any(self.record.lines()))
        story = "has been changed since a run wrote it" if ours else "was not written by a run"
        raise InputError(f"{path} {story}, and is left as it is: move it, or choose another --out")

    def _holds_only_our_lines(self) -> bool:
        """True of ``scans.jsonl`` during a run, and after a kill, even in the middle of a line."""
        if self.scans_file.is_symlink() or not self.scans_file.is_file():
            return False
        with self.scans_file.open("rb") as file:
            lines = self.record.lines()
            return all(next(lines, b"").startswith(written) for written in file)

    def _in_the_way(self, kept: int) -> Iterator[Path]:
        """The files that exist under names that a run may write after ``kept`` scans."""
        bag = [path for path in self.bag_files if self._with_bag or self.record.digests(path)]
        return self._outputs(kept, bag)

    def _outputs(self, kept: int, bag: list[Path]) -> Iterator[Path]:
        yield from filter(os.path.lexists, (self.scans_file, self.report.page, *bag))
        for example in (self.labels_file(0), *self.report.paths(0)):
            if os.path.lexists(example.parent):
                for path in example.parent.iterdir():
                    numbered = re.fullmatch(r"[0-9]{6,}", path.stem)
                    if numbered and path.suffix == example.suffix and int(path.stem) >= kept:
                        yield path
