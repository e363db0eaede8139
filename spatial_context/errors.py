"""The error that front ends show as one line, without a traceback."""


class InputError(ValueError):
    """A file, message, option or store cannot be used. The text names the cause."""
