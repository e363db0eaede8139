"""What holds files open."""

from abc import ABC, abstractmethod
from typing import TypeVar

Self = TypeVar("Self")


class Closable(ABC):
    """Closes at the end of a ``with`` block."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
