import ast
import shlex
from pathlib import Path

import pytest

import agesift
from agesift.cli import COMMANDS, _clock, app, main
from agesift.cli._options import as_flag

LOCAL = [
    "pace x",
    "convert x",
    "simulate none",
    "reproduce all",
    "demo",
    "clock audit x",
    "clock predict x y",
]


@pytest.mark.parametrize("words", [*LOCAL, "clock fit x --method ridge"])
def test_a_command_that_runs_on_this_machine_refuses_a_scheduler(words, tmp_path, capsys):
    assert main([*words.split(), "--scheduler", "tcp://127.0.0.1:1", "--out", str(tmp_path / "out")]) == 2
    assert "Unknown option: --scheduler" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["power --ages 20:80:1 --covariates sex", "reproduce waves-9 --transform log"])
def test_options_for_reading_are_refused_without_a_file(words, tmp_path, capsys):
    assert main([*words.split(), "--out", str(tmp_path / "out")]) == 2
    assert f"{words.split()[-2]} has no effect" in capsys.readouterr().err


def test_every_option_that_a_message_names_is_a_flag():
    names = [[command.__name__] for command in COMMANDS] + [
        ["clock", name] for name in ("audit", "fit", "predict", "effect")
    ]
    commands = [(_clock.app if len(name) > 1 else app)[name[-1]] for name in names]
    flags = {flag for command in commands for one in command.assemble_argument_collection() for flag in one.names}
    calls = [
        node
        for path in Path(agesift.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "option"
    ]
    named = {as_flag(call.args[0].value, None) for call in calls if isinstance(call.args[0], ast.Constant)}
    assert len(named) > 20
    assert named <= flags


def test_advice_can_be_typed_as_it_is_given(table, saved, tmp_path, capsys):
    words = ["waves", str(saved(table.assign(**{"it's `age`, too": 2 * table["age"]}))), "--out", str(tmp_path / "out")]
    assert main(words) == 2
    advice = capsys.readouterr().err.split("Leave it out with ")[1].strip().removesuffix(".")
    assert main([*words, *shlex.split(advice)]) == 0
