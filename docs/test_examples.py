"""The manual's examples, which `make docs` runs."""

import json
import re
import shlex
from pathlib import Path

from matplotlib import pyplot

from agesift.cli import main

# The other pages use the files that the first two write.
PAGES = sorted(Path(__file__).parent.glob("*.md"), key=lambda page: (page.stem != "tutorial", page.stem != "examples"))


def test_the_examples_run_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page, names = "".join(page.read_text(encoding="utf-8") for page in PAGES), {}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "python", "text"}
    printed = ""
    for language, code in blocks:
        if language == "text":
            # What the page shows is what the block before printed, apart from what it elides.
            assert all(part.strip() in printed for line in code.splitlines() for part in line.split("..."))
            continue
        if language == "python":
            exec(code, names)
        else:
            assert all(main(shlex.split(line)[1:]) == 0 for line in code.splitlines())
        printed = capsys.readouterr().out
        pyplot.close("all")
    demo = json.loads(Path("demo/summary.json").read_bytes())
    assert [case["verdict"] for case in demo["cohorts"]] == ["linear", "waves", "no-change"]
