"""What a run can be told, beside its inputs and its folder."""

from dataclasses import dataclass, field
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.settings import Settings


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Options of a run; docs/running.md gives their meaning.

    ``jobs``, ``scheduler`` and ``result_bag`` may differ when a run is resumed.
    """

    settings: Settings = field(default_factory=Settings)
    bank: Path | None = None
    memory: Path | None = None
    map: Path | None = None
    pictures: str = "some"
    point_labels: bool = True
    result_bag: bool = False
    jobs: int = 1
    scheduler: str | None = None
    restart: bool = False

    @property
    def knowledge_files(self) -> list[Path]:
        """What the stages read and never write. A run resumes only if their content is the same."""
        models = self.settings.discovery.model, self.settings.discovery.appearance_model
        banks = [self.bank, Path(f"{self.bank}-wal")] if self.bank else []
        return banks + [Path(model).expanduser() for model in models if model]

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise InputError(f"the number of jobs must be 1 or more, not {self.jobs}")
        if self.pictures not in ("some", "all", "none"):
            raise InputError(f"pictures must be some, all or none, not {self.pictures!r}")
