"""No command loses a file."""

import os
import stat

import anndata
import pandas as pd
import pytest

from agesift import InputError, audit_clocks, convert, find_waves, fit_clock, load_clock, read
from agesift.cli import main
from agesift.io._output import Output
from agesift.simulate import ClockScenario, PaceScenario

# Each command, and the name of its output. DATA and CLOCK stand for inputs.
FILES = {
    "convert DATA": "out.h5ad",
    "clock fit DATA --method ridge": "out.json",
    "clock predict CLOCK DATA": "out.csv",
    "simulate none --features 3 --ages DATA": "out.csv",
}
FOLDERS = ["waves DATA", "deswan DATA", "clusters DATA", "pace DATA", "power DATA", "power --ages DATA"]
FOLDERS += ["clock audit DATA", "reproduce waves-6 --data DATA", "reproduce waves-5 --ages DATA"]
FOLDERS += ["waves absent.csv --sample-sheet DATA"]
COHORT = ClockScenario(n_samples=60, n_features=4, slope_sd=0.1).draw(0).cohort
CSV = COHORT.to_frame().to_csv(index=False).encode()


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_bytes(CSV)
    fit_clock(COHORT, "ridge").save("clock.json")

    def command(words, out, data="data.csv"):
        return main([*words.replace("DATA", data).replace("CLOCK", "clock.json").split(), "--quiet", "--out", out])

    return command


@pytest.mark.parametrize(("words", "out"), FILES.items())
def test_a_file_is_replaced_only_while_it_is_unchanged_output(words, out, run, tmp_path, contents):
    assert [run(words, out), run(words, out)] == [0, 0]
    with (tmp_path / out).open("ab") as file:
        file.write(b"\n")
    before = contents()
    assert run(words, out) == 2
    assert contents() == before


@pytest.mark.parametrize(("words", "out"), FILES.items())
def test_a_copy_of_earlier_output_is_the_users_own(words, out, run, tmp_path):
    run(words, out)
    (tmp_path / f"my-{out}").write_bytes((tmp_path / out).read_bytes())
    assert run(words, f"my-{out}") == 2


@pytest.mark.parametrize("route", ["own.csv", "link.csv", "folder/../own.csv"])
@pytest.mark.parametrize("words", [words for words, out in FILES.items() if out.endswith(".csv")])
def test_an_input_is_never_replaced_even_if_agesift_wrote_it(words, route, run, tmp_path, contents, capsys):
    Output.file("own.csv", ".csv").write_file(CSV)
    (tmp_path / "link.csv").symlink_to("own.csv")
    (tmp_path / "folder").mkdir()
    before = contents()
    assert run(words, route, data="own.csv") == 2
    assert "is an input" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("words", FOLDERS)
def test_a_folder_that_holds_the_input_is_never_replaced(words, run, contents, capsys):
    Output.folder("res").write_files({"for_audit.csv": CSV})
    before = contents()
    assert run(words, "res", data="res/for_audit.csv") == 2
    assert "holds the input for_audit.csv" in capsys.readouterr().err
    assert contents() == before


def test_python_is_held_to_the_same_rule(run, contents):
    Output.folder("res").write_files({"for_audit.csv": CSV})
    convert("data.csv", "own.h5ad")
    cohort, before = read("res/for_audit.csv"), contents()
    for write in (
        lambda: find_waves(cohort).save("res"),
        lambda: audit_clocks(cohort, "ridge").save("res"),
        lambda: convert("own.h5ad", "own.h5ad"),
        lambda: load_clock("clock.json").save("clock.json"),
    ):
        with pytest.raises(InputError, match="input"):
            write()
    assert contents() == before
    assert run("clock predict CLOCK DATA", "own.h5ad") == 2
    with pytest.raises(InputError, match="input"):
        convert(anndata.read_h5ad("own.h5ad", backed="r"), "own.h5ad")


def test_what_a_killed_run_left_does_not_block_the_next(run, tmp_path):
    (tmp_path / "res" / ".agesift-0123abcd" / "new").mkdir(parents=True)
    assert run("clock audit DATA --methods ridge", "res") == 0
    assert not (tmp_path / "res" / ".agesift-0123abcd").exists()


@pytest.mark.parametrize(("words", "out"), [*FILES.items(), *((words, "out") for words in [*FOLDERS, "demo"])])
def test_the_output_is_checked_before_anything_is_read(words, out, run, capsys):
    assert run(words, f"data.csv/{out}", data="absent.csv") == 2
    assert "cannot be written" in capsys.readouterr().err


def test_a_saved_clock_does_not_pass_for_part_of_a_folder_of_results(run, tmp_path):
    assert run("clock fit DATA --method ridge", "res/clock.json") == 0
    assert run("clock audit DATA --methods ridge", "res") == 2
    assert (tmp_path / "res" / "clock.json").exists()


@pytest.mark.parametrize(("words", "out"), [*FILES.items(), ("clock audit DATA --methods ridge", "out")])
def test_output_has_the_permissions_of_any_new_file(words, out, run, tmp_path):
    previous = os.umask(0o027)
    try:
        assert run(words, f"new/{out}") == 0
    finally:
        os.umask(previous)
    made = [tmp_path / "new", *(tmp_path / "new").rglob("*")]
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in made} == {(True, 0o750), (False, 0o640)}


def test_the_table_that_pace_writes_is_audited_beside_it(run, tmp_path):
    PaceScenario(n_samples=60, n_features=4).draw(0).cohort.to_frame().to_csv("visits.csv", index=False)
    assert run("pace visits.csv --subject subject", "res") == 0
    assert run("clock audit res/for_audit.csv --score pace --methods ridge", "res/audit") == 0
    assert "pace" in pd.read_csv(tmp_path / "res" / "audit" / "clocks.csv")["clock"].tolist()
