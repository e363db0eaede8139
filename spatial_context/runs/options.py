"""What a run can be told, beside its inputs and its folder."""

from dataclasses import dataclass, field
from pathlib import Path

from spatial_context.settings import Settings


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Options of a run; docs/running.md gives their meaning.

    ``jobs``, ``scheduler`` and ``result_bag`` may differ when a run is resumed.
    """

    settings: Settings = field(default_factory=Settings)
    bank: Path | None = None
    memory: Path | None = None
    pictures: str = "some"
    point_labels: bool = True
    result_bag: bool = False
    jobs: int = 1
    scheduler: str | None = None
    restart: bool = False
