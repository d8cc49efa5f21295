"""Output folders that appear whole or not at all, and never replace anyone else's files."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from agesift._errors import InputError
from agesift._wording import listing

# The checksums of the files that agesift wrote, by which it knows them again.
MANIFEST = ".agesift.json"
# File managers leave these in any folder that they have shown.
LITTER = {".DS_Store", "Thumbs.db"}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_replaceable(directory: Path) -> None:
    """The folder must be new, or hold nothing but unchanged output of agesift."""
    try:
        if not directory.exists():
            nearest = next(parent for parent in directory.absolute().parents if parent.exists())
            if not nearest.is_dir():
                raise InputError(f"{nearest} is a file, so {directory} cannot be made. Choose another --out.")
            return
        if not directory.is_dir():
            raise InputError(f"{directory} is a file. Name a folder with --out.")
        if Path.cwd().is_relative_to(directory.resolve()):
            raise InputError(f"{directory} is or holds the current folder. Name a new one, such as --out results.")
        foreign = _foreign_files(directory)
    except OSError as error:
        raise InputError(f"{directory} cannot be read: {error.strerror}. Choose another --out.") from error
    if foreign:
        raise InputError(
            f"{directory} holds files that agesift did not write, or that were changed since: "
            f"{listing(foreign)}. Move them away, or choose another --out."
        )


def _foreign_files(directory: Path) -> list[str]:
    try:
        written = dict(json.loads((directory / MANIFEST).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        written = {}
    foreign = []
    for path in sorted(directory.rglob("*")):
        name = path.relative_to(directory).as_posix()
        if path.name in LITTER or (name == MANIFEST and written) or (path.is_dir() and not path.is_symlink()):
            continue
        if name not in written or path.is_symlink() or written[name] != _checksum(path.read_bytes()):
            foreign.append(name)
    return foreign


def write_folder(directory: Path, files: Mapping[str, bytes]) -> None:
    """Writes beside the folder, then swaps the two. After a failure, what was there before still is."""
    check_replaceable(directory)
    target = directory.resolve()
    manifest = json.dumps({name: _checksum(content) for name, content in files.items()}, indent=1).encode()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        workspace = Path(tempfile.mkdtemp(prefix=".agesift-", dir=target.parent))
        new, old = workspace / "new", workspace / "old"
        try:
            for name, content in {**files, MANIFEST: manifest}.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(content)
            if target.exists():
                shutil.copymode(target, new)
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(workspace, ignore_errors=True)
    except OSError as error:
        raise InputError(f"{directory} cannot be written: {error.strerror}. Choose another --out.") from error
