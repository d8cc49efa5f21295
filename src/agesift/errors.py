"""The one error that users can fix, and the wording its messages share."""

from collections.abc import Iterable, Iterator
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


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def printable(text: str) -> str:
    """Names come from users' files. Control characters in them would steer a terminal and break an SVG."""
    return "".join(character if character.isprintable() else " " for character in text)


def counted(number: int, noun: str) -> str:
    """'1 sample', '2,000 samples'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
