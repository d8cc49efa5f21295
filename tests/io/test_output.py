from pathlib import Path

import pytest

from agesift import InputError
from agesift.io._output import Output


def write_folder(path, files):
    Output.folder(path).write_files(files)


def test_earlier_output_is_replaced_whole(tmp_path):
    write_folder(tmp_path / "out", {"old.csv": b"1", "figures/old.svg": b"2"})
    write_folder(tmp_path / "out", {"new.csv": b"3"})
    assert {path.name for path in tmp_path.rglob("*")} == {"out", "new.csv", ".agesift.json"}


@pytest.mark.parametrize("name", ["notes.txt", "rate.csv", "figures/mine.svg", ".agesift.json"])
def test_other_peoples_files_and_edits_are_never_overwritten(name, tmp_path, contents):
    write_folder(tmp_path / "out", {"rate.csv": b"1", "figures/rate.svg": b"2"})
    (tmp_path / "out" / name).write_text("mine")
    before = contents()
    with pytest.raises(InputError, match=name):
        write_folder(tmp_path / "out", {"rate.csv": b"3"})
    assert contents() == before


@pytest.mark.parametrize(("step", "failing"), [("write_bytes", 2), *(("rename", call) for call in range(1, 6))])
def test_a_failure_keeps_the_previous_output(step, failing, tmp_path, monkeypatch, contents):
    write_folder(tmp_path / "out", {"a.csv": b"1"})
    before, original, calls = contents(), getattr(Path, step), []

    def one_call_fails(path, argument):
        calls.append(path)
        if len(calls) == failing:
            raise OSError(28, "No space left on device")
        return original(path, argument)

    monkeypatch.setattr(Path, step, one_call_fails)
    with pytest.raises(InputError, match="No space left"):
        write_folder(tmp_path / "out", {"a.csv": b"2", "b.csv": b"3"})
    assert contents() == before
