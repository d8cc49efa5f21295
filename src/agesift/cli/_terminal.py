"""What the commands print."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from agesift._wording import printable

# Where no bar can be drawn, as in a cluster's log, long work prints a line this often.
SECONDS_BETWEEN_LINES = 5.0


def _console(*, stderr: bool = False, quiet: bool = False) -> Console:
    return Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)


class Terminal:
    """Results go to standard output. Progress goes to standard error, while `working`."""

    def __init__(self, quiet: bool) -> None:
        self._output, self._status = _console(quiet=quiet), _console(stderr=True, quiet=quiet)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        live = self._status.is_terminal and not quiet
        self._bar = Progress(*columns, console=self._status, transient=True, disable=not live)
        self._task = self._bar.add_task("", total=None)
        self._last_line = time.monotonic()

    @contextmanager
    def working(self, stage: str) -> Iterator[None]:
        self._begin(stage, None)
        self._bar.start()
        try:
            yield
        finally:
            self._bar.live.stop()

    def _begin(self, name: str, total: int | None) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(printable(name), total=total)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._bar.tasks[0].description != printable(stage):
            self._begin(stage, total)
        self._bar.update(self._task, completed=done)
        if self._bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            left = self._bar.tasks[0].time_remaining
            self._status.print(printable(f"{stage}: {done / total:.0%}{f', {left:.0f} s left' if left else ''}"))
            self._last_line = time.monotonic()

    def say(self, *lines: str, style: str | None = None) -> None:
        for line in lines:
            self._output.print(printable(line), style=style)

    def describe(self, data: Path, lines: Sequence[str]) -> None:
        self.say(f"Read {data.name}: {lines[0]}", *(f"  {line}" for line in lines[1:]))

    @staticmethod
    def complain(message: str) -> None:
        _console(stderr=True).print(printable(f"agesift: {message}"))
