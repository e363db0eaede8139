"""The error that front ends show as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, message, option or store cannot be used. The text names the cause."""


class NotYetAvailable(InputError):
    """Something that a message needs has not come, but still may."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put ``place``, such as a file's path, in front of any complaint about the input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from error
