import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from agesift.cli import _terminal as terminal
from agesift.cli import main


def summary(directory):
    return json.loads((directory / "summary.json").read_text(encoding="utf-8"))


def waves(*arguments):
    return main(["waves", *map(str, arguments)])


def test_waves_says_what_it_read_and_found(table, saved, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LINES", 0)
    path = saved(table.assign(stage=np.where(table["age"] > 50, "[red]late", "early")))
    assert waves(path, "--age-range", "-5:100", "--out", tmp_path / "out") == 0
    printed = capsys.readouterr()
    assert "40 samples, 3 features" in printed.out
    assert "Left out 2 columns (a design name): sex, stage" in printed.out
    assert summary(tmp_path / "out")["sentence"] in printed.out
    assert "Testing features: 100%" in printed.err
    for place in (printed.out, (tmp_path / "out" / "report.html").read_text(encoding="utf-8")):
        assert "Adjusted for it, the verdict" in place


def test_quiet_and_an_open_age_range(table, saved, tmp_path, capsys):
    assert waves(saved(table), "--age-range", ":70", "--quiet", "--out", tmp_path / "out") == 0
    assert capsys.readouterr() == ("", "")
    assert summary(tmp_path / "out")["n_samples"] == (table["age"] <= 70).sum()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--age", "years"], "cohort.csv: There is no column 'years'"),
        (["--age-range", "20:25"], "cohort.csv: Too few samples"),
        (["--age-range", "200:300"], "cohort.csv: No sample"),
        (["--age", ""], "--age needs"),
        (["--seed", "-1"], "seed"),
        (["--jobs", "two"], "--jobs"),
        (["--colour"], "--colour"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(options, cause, table, saved, tmp_path, capsys):
    assert waves(saved(table), *options, "--out", tmp_path / "out") == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert printed.err.count("\n") == 1
    assert "Verdict" not in printed.out
    assert [path.name for path in tmp_path.iterdir()] == ["cohort.csv"]


def test_the_process_exits_with_status_2(tmp_path):
    command = [sys.executable, "-m", "agesift", "waves", "absent.csv", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("agesift: absent.csv")) == (2, True)


@pytest.mark.slow
def test_plasma_in_any_row_order(real_data, saved, tmp_path):
    header, *rows = (real_data / "plasma.csv").read_text().splitlines()
    shuffled = saved("\n".join([header, *np.random.default_rng(0).permutation(rows)]))
    for path, out in ((real_data / "plasma.csv", "first"), (shuffled, "second")):
        assert waves(path, "--age", "Age", "--covariates", "Sex,Cohort", "--out", tmp_path / out) == 0
    first, second = summary(tmp_path / "first"), summary(tmp_path / "second")
    assert (first["n_samples"], first["n_features"]) == (171, 1305)
    assert first["methods"] == second["methods"]
    assert (first["p_age"], first["p_nonlinear"]) == (second["p_age"], second["p_nonlinear"])
    for name in ("rate.csv", "crests.csv", "features.csv", "drivers.csv"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()


def test_mice(real_data, tmp_path):
    assert (
        waves(real_data / "mouse_pancreas.csv.gz", "--age", "age_months", "--covariates", "male", "--out", tmp_path)
        == 0
    )
    assert summary(tmp_path)["n_samples"] == 32
    assert pd.read_csv(tmp_path / "features.csv")["p_nonlinear"].between(0, 1).all()


@pytest.mark.parametrize(("name", "advice"), [("nhanes3.csv.gz", "20:89"), ("nhanes4.csv.gz", "20:79")])
def test_top_coded_surveys_are_refused(name, advice, real_data, tmp_path, capsys):
    assert waves(real_data / name, "--out", tmp_path) == 2
    assert f"--age-range {advice}" in capsys.readouterr().err


def test_names_that_the_terminal_cannot_show_do_not_end_the_run(tmp_path, monkeypatch):
    rows = "".join(f"{20 + k},{k * 7 % 11}.5,{k * 5 % 13}.5,x\n" for k in range(30))
    (tmp_path / "cohort.csv").write_text(f"age,a,b,Größe\n{rows}", encoding="utf-8")
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    assert main(["waves", str(tmp_path / "cohort.csv"), "--out", str(tmp_path / "out")]) == 0
    assert rb"Gr\xf6\xdfe" in terminal.buffer.getvalue()
