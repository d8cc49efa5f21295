import resource
import signal
import subprocess
import sys

import pytest

from agesift.cli import main
from agesift.simulate import Scenario

EAGER = "import sys; from agesift.cli import main, _terminal; _terminal.SECONDS_BETWEEN_LINES = 0; sys.exit(main())"


@pytest.fixture(scope="module")
def table():
    return Scenario(n_samples=120, n_features=400, gaps=0.01, covariates=True).draw(0).cohort.to_frame()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["waves", "convert"])
def test_a_full_disk_leaves_the_earlier_result_whole(command, table, saved, tmp_path, contents):
    words = [
        command,
        str(saved(table)),
        "--quiet",
        "--out",
        str(tmp_path / ("out" if command == "waves" else "out.h5ad")),
    ]
    assert main(words) == 0
    before = contents()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    run = subprocess.run(
        [sys.executable, "-m", "agesift", *words],
        preexec_fn=fill_the_disk,
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "cannot be written" in run.stderr
    assert contents() == before


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_earlier_result_whole(number, table, saved, tmp_path, contents):
    words = ["deswan", str(saved(table)), "--out", str(tmp_path / "out"), "--resamples"]
    assert main([*words, "0"]) == 0
    before = contents()
    with subprocess.Popen(
        [sys.executable, "-c", EAGER, *words, "100000"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        assert any("Flipping" in line for line in run.stderr)
        run.send_signal(number)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 128 + number
    assert contents() == before


@pytest.mark.parametrize(
    "write", ["file('a/b/out.csv', '.csv').write_file(b'1')", "folder('a/out').write_files({'x': b'1'})"]
)
def test_sigterm_while_python_writes_leaves_nothing(write, tmp_path):
    code = (
        "import os; from agesift.io import _output; _output._checksum = lambda path: os.kill(os.getpid(), 15); "
        f"_output.Output.{write}"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
