"""The phrases that messages and reports share."""

from collections.abc import Iterable, Sequence

from agesift._level import LEVEL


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


def format_p(p: float) -> str:
    if p < 1e-4:
        return "p < 0.0001"
    # Rounding must not carry a p-value across the level.
    return f"p = {p:.4f}" if abs(p - LEVEL) < 0.001 else f"p = {p:.2g}"


def format_share(share: float) -> str:
    """In percent, with a decimal where it is small."""
    return f"{share:.0%}" if share >= 0.1 or share == 0 else f"{100 * max(share, 1e-4):.2g}%"


def joined(parts: Sequence[str]) -> str:
    """'a, b and c'."""
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}" if parts else ""
