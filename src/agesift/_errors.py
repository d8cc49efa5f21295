"""The one error that users can fix, and how its message names an option."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Unicode reserves these two for a program's own use, so no user's text is taken for an option.
_OPENING, _CLOSING = "\ufdd0", "\ufdd1"
_MENTION = re.compile(f"{_OPENING}([ -~]*){_CLOSING}")

# From an option's keyword, and a value for it or None, to the words that a user would type.
Spelling = Callable[[str, object], str]


def option(keyword: str, value: object = None) -> str:
    """Stands for an option in the message of an InputError, which spells it as the reader would."""
    return f"{_OPENING}{json.dumps([keyword, value])}{_CLOSING}"


def _as_keyword(keyword: str, value: object) -> str:
    return f"`{keyword}`" if value is None else f"`{keyword}={value!r}`"


class InputError(ValueError):
    """The data or the options cannot be analysed as given. The message names the cause and the fix."""

    def __init__(self, message: str) -> None:
        self._template = message
        super().__init__(self._spelt(_as_keyword))

    def _spelt(self, spelling: Spelling) -> str:
        return _MENTION.sub(lambda mention: spelling(*json.loads(mention[1])), self._template)


def spelt(error: InputError, spelling: Spelling) -> str:
    """The message, with its options spelt in another way than as Python's keywords."""
    return error._spelt(spelling)


@contextmanager
def about_file(file: object) -> Iterator[None]:
    """Starts the message of any InputError with the file's name, if there is a file."""
    try:
        yield
    except InputError as error:
        if file is not None:
            error._template = f"{file}: {error._template}"
            error.args = (error._spelt(_as_keyword),)
        raise
