"""The direction of imports, and what is public."""

import ast
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import agesift

SOURCE = Path(agesift.__file__).parent
# A module imports from its own package and from later entries only.
ORDER = [
    *(
        "__main__",
        "cli",
        "report",
        "_demo",
        "papers",
        "planning",
        "simulate",
        "replication",
        "windows",
        "clusters",
        "smoothing",
    ),
    *("waves | clocks | longitudinal", "_result", "io", "cohort", "_grids", "stats", "parallel"),
    *("_declaration", "_options", "_wording", "_level | _errors | _version"),
]
RANKS = {name: rank for rank, entry in enumerate(ORDER) for name in entry.split(" | ")}
FILES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}


def imports_of(path):
    """Wherever they stand: in a function, or for the type checker alone."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "agesift":
            for alias in node.names:
                full = f"{node.module}.{alias.name}".removeprefix("agesift.")
                module = full.rpartition(".")[0]
                yield next((name for name in (full, module, f"{module}.__init__") if name in FILES), "__init__")


GRAPH = {name: set(imports_of(path)) for name, path in FILES.items()}


def test_imports_point_downwards():
    def allowed(importer, imported):
        own, other = importer.split(".")[0], imported.split(".")[0]
        return own == other or (own == "cli" if other == "__init__" else RANKS[own] < RANKS[other])

    assert [(name, other) for name, others in GRAPH.items() for other in others if not allowed(name, other)] == []


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(FILES)


def test_stats_holds_only_what_several_packages_use():
    for kernel in (name for name in FILES if name.startswith("stats._") and "__" not in name):
        assert len({name.split(".")[0] for name, others in GRAPH.items() if kernel in others}) > 1, kernel


def test_every_module_is_private():
    assert [name for name, path in FILES.items() if not path.name.startswith("_")] == []


def test_every_public_signature_can_be_shown():
    """An editor's help evaluates the annotations."""
    public = [getattr(agesift, name) for name in agesift.__all__]
    methods = [method for owner in filter(inspect.isclass, public) for _, method in inspect.getmembers(owner)]
    signatures = [inspect.signature(function) for function in filter(inspect.isfunction, public + methods)]
    assert len(signatures) > len(public)


def test_only_the_command_line_spells_flags():
    texts = {name: path.read_text("utf-8") for name, path in FILES.items() if not name.startswith("cli.")}
    assert [name for name, text in texts.items() if re.search(r"--[a-z]", text)] == []


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from agesift.cli import main; main(['waves', '--help'])", ("numpy", "pandas")),
        ("from agesift import audit_clocks, load_clock, pace", ("agesift.waves", "sklearn", "matplotlib")),
    ],
)
def test_nothing_loads_what_it_does_not_need(code, unwanted):
    check = f"{code}; import sys; sys.exit(any(name in sys.modules for name in {unwanted}))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0
