"""Options that are declared once, as a dataclass's fields, for the keywords, the docstrings and the command line.

The command's help loads this module, so it must stay free of NumPy.
"""

import csv
import inspect
import os.path
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from agesift._options import check_choice

# The line of a docstring that `takes` replaces.
PLACEHOLDER = "**options"


@dataclass(frozen=True)
class Kind:
    """A Python value's description, the type that the command line gives, and the check that makes one form of both."""

    described: str
    typed: Any
    checked: Callable[[str, Any], Any]


def _text(given: object) -> str:
    """A code of -999.0 stands in a file as -999."""
    return f"{given:.0f}" if isinstance(given, float) and given.is_integer() else str(given)


def _names(_keyword: str, given: object) -> list[str]:
    if isinstance(given, str):
        given = next(csv.reader([given], skipinitialspace=True), [])
    texts = map(_text, given if isinstance(given, Iterable) else [given])
    return [text.strip() for text in texts if text.strip()]


def names_or_file(keyword: str, given: str) -> list[str]:
    """A file's name may have commas in it. Unlike pathlib, os.path takes a text that is too long for a name."""
    return [given] if os.path.isfile(given) else _names(keyword, given)  # noqa: PTH113


def one_of(*choices: str) -> Kind:
    def checked(keyword: str, given: str) -> str:
        check_choice(keyword, given, choices)
        return given

    return Kind("{" + ", ".join(map(repr, choices)) + "}", Literal[choices], checked)


TEXT = Kind("str", str, lambda _, given: _text(given))
NAMES = Kind("str or list of str", str, _names)
NUMBER = Kind("float", float, lambda _, given: given)
FLAG = Kind("bool", bool, lambda _, given: bool(given) or None)
TABLE = Kind("path or DataFrame", Path, lambda _, given: given)


@dataclass(frozen=True)
class Declaration:
    """Commands take options by `group`."""

    kind: Kind
    meaning: str
    group: str


def declared(kind: Kind, meaning: str, group: str) -> Any:
    """A field that is None unless the option is given."""
    return field(default=None, metadata={"declaration": Declaration(kind, meaning, group)})


@dataclass(frozen=True)
class Declared:
    """A set of options, each checked as it is made."""

    def __post_init__(self) -> None:
        for keyword, declaration in self.declarations().items():
            if (value := getattr(self, keyword)) is not None:
                object.__setattr__(self, keyword, declaration.kind.checked(keyword, value))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {entry.name: entry.metadata["declaration"] for entry in fields(cls)}

    def given(self) -> dict[str, Any]:
        return {keyword: value for keyword, value in vars(self).items() if value is not None}


def takes[Function: Callable[..., Any]](options: type[Declared]) -> Callable[[Function], Function]:
    """Shows a function's `**options` one by one, in its signature and in its docstring."""

    def decorate(function: Function) -> Function:
        signature, entries = inspect.signature(function), []
        *parameters, _ = signature.parameters.values()
        for keyword, declaration in options.declarations().items():
            parameters.append(inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None))
            entries.append(f"{keyword} : {declaration.kind.described}, optional")
            entries.append(textwrap.indent(textwrap.fill(declaration.meaning, 110), "    "))
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(PLACEHOLDER, "\n".join(entries))
        return function

    return decorate
