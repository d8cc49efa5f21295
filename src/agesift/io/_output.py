"""The one way in which agesift writes: never over an input, and over nothing but its own unchanged output.

It knows its output by a hidden record of checksums, inside a folder or beside a single file. The new files are written
in a workspace and then moved into place, so after any failure what was there before still is.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agesift._errors import InputError
from agesift._wording import listing
from agesift.parallel._signals import unwinding_on_signals

RECORD = ".agesift.json"
WORKSPACE = ".agesift-"
# File managers leave these in any folder that they have shown.
LITTER = {".DS_Store", "Thumbs.db"}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Output:
    """A folder, or a single file, that is to be written. `inputs` are the files that went into it."""

    path: Path
    inputs: Collection[Path]
    is_folder: bool
    # The name of a second file that is written beside a single one, and together with it.
    companion: str | None = None

    @classmethod
    def folder(cls, path: str | os.PathLike[str], inputs: Collection[Path] = ()) -> Self:
        return cls(Path(path).expanduser(), inputs, True)

    @classmethod
    def file(cls, path: str | os.PathLike[str], suffix: str, inputs: Collection[Path] = ()) -> Self:
        if not Path(path).name.lower().endswith(suffix):
            raise InputError(f"{path} must end in {suffix}, which is the format that will be written.")
        return cls(Path(path).expanduser(), inputs, False)

    def check(self) -> None:
        """Refuses now what writing would refuse after the work is done."""
        with self._workspace() as workspace:
            self._replaceable(workspace)

    def write_files(self, files: Mapping[str, bytes]) -> None:
        """By their paths in the folder; or a single file and its companion, by their names."""

        def fill(new: Path) -> None:
            for name, content in files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(content)

        self._write(fill)

    def write_file(self, content: bytes | Callable[[Path, Path], object]) -> None:
        """`content` may be a function of the path to write to and of a folder for scratch files."""

        def fill(new: Path) -> None:
            file = new / self._target.name
            if isinstance(content, bytes):
                file.write_bytes(content)
            else:
                content(file, new.parent)
            if self._target.is_file():
                shutil.copymode(self._target, file)

        self._write(fill)

    @property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path))

    @property
    def _home(self) -> Path:
        return self._target if self.is_folder else self._target.parent

    @property
    def _record(self) -> Path:
        return self._home / (RECORD if self.is_folder else f".{self._target.name}{RECORD}")

    def _write(self, fill: Callable[[Path], None]) -> None:
        with self._workspace() as workspace:
            new, old = workspace / "new", workspace / "old"
            new.mkdir()
            old.mkdir()
            fill(new)
            files = sorted(path for path in new.rglob("*") if path.is_file())
            checksums = {path.relative_to(new).as_posix(): _checksum(path) for path in files}
            (new / self._record.name).write_bytes(json.dumps(checksums, indent=1).encode())
            _swap(self._replaceable(workspace), new, old, self._home)

    @contextmanager
    def _workspace(self) -> Iterator[Path]:
        """In the output's own folder, which may be the only one to write in, or a file system of its own."""
        try:
            self._check_place()
            missing = [folder for folder in (self._home, *self._home.parents) if not folder.exists()]
            workspace = self._home / f"{WORKSPACE}{secrets.token_hex(4)}"
            with unwinding_on_signals():
                try:
                    workspace.mkdir(parents=True)
                    yield workspace
                finally:
                    shutil.rmtree(workspace, ignore_errors=True)
                    for folder in missing:
                        # Only an empty folder can be removed, so this spares finished output.
                        with suppress(OSError):
                            folder.rmdir()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise InputError(f"{self.path} cannot be written: {cause}. Choose another place.") from error

    def _check_place(self) -> None:
        target = self._target
        if not target.exists():
            return
        if not (target.is_dir() if self.is_folder else target.is_file()):
            raise InputError(f"{self.path} is not a {'folder' if self.is_folder else 'file'}. Choose another name.")
        for given in (Path(os.path.realpath(path)) for path in self.inputs):
            if given.exists() and any(target.samefile(place) for place in (given, *given.parents)):
                verb = f"holds the input {given.name}" if self.is_folder else "is an input"
                raise InputError(f"{self.path} {verb}, which would be lost. Choose another name for the output.")

    def _replaceable(self, workspace: Path) -> list[Path]:
        """The entries that the new output replaces, once they are known to hold nothing of anyone else's."""
        try:
            written = dict(json.loads(self._record.read_bytes()))
        except FileNotFoundError, TypeError, ValueError:
            written = {}
        if not self.is_folder:
            files = [self._target, *([self._home / self.companion] if self.companion else [])]
            for file in files:
                if file.exists() and file.stat().st_size and not self._is_own(file, written):
                    raise InputError(
                        f"{file} exists, and agesift did not write it, or it was changed since. Move it away, or "
                        "choose another name."
                    )
            return [path for path in (*files, self._record) if path.exists()]
        entries = [path for path in self._home.iterdir() if path != workspace]
        nested = [path for entry in entries if not entry.is_symlink() and entry.is_dir() for path in entry.rglob("*")]
        foreign = [path for path in sorted(entries + nested) if not self._is_own(path, written)]
        if foreign:
            raise InputError(
                f"{self.path} holds files that agesift did not write, or that were changed since: "
                f"{listing(path.relative_to(self._home) for path in foreign)}. Move them away, or choose another name."
            )
        return entries

    def _is_own(self, path: Path, written: Mapping[str, str]) -> bool:
        name = path.relative_to(self._home).as_posix()
        if re.match(rf"{re.escape(WORKSPACE)}[0-9a-f]{{8}}(/|$)", name):
            # Left by a run that was killed outright.
            return True
        if path.is_symlink():
            return False
        if path.is_dir():
            return any(other.startswith(f"{name}/") for other in written)
        if path == self._record:
            return bool(written)
        return (self.is_folder and path.name in LITTER) or (name in written and written[name] == _checksum(path))


def _swap(replaced: Collection[Path], new: Path, old: Path, home: Path) -> None:
    """Moves `replaced` into `old`, and all of `new` into `home`; or, if that is cut short, everything back."""
    arriving = [path.name for path in new.iterdir()]
    try:
        for path in replaced:
            path.rename(old / path.name)
        for name in arriving:
            (new / name).rename(home / name)
    except BaseException:
        for name in arriving:
            if not (new / name).exists():
                (home / name).rename(new / name)
        for path in list(old.iterdir()):
            path.rename(home / path.name)
        raise
