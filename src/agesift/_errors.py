"""The one error that users can fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The data or the options cannot be analysed as given. The message names the cause and the fix."""


@contextmanager
def about_file(file: object) -> Iterator[None]:
    """Starts the message of any InputError with the file's name, if there is a file."""
    try:
        yield
    except InputError as error:
        if file is not None:
            error.args = (f"{file}: {error}",)
        raise
