import json
import re
import shlex
from pathlib import Path

from matplotlib import pyplot

from agesift.cli import main
from agesift.simulate import Scenario

ROOT = Path(__file__).parents[1]


# The other pages use the files that the first two write.
PAGES = sorted(ROOT.glob("docs/*.md"), key=lambda page: (page.stem != "tutorial", page.stem != "examples"))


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


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    targets = [
        page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert targets
    assert [target for target in targets if not target.exists()] == []


def test_the_readme_examples_run_on_a_cohort_with_its_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = Scenario(n_samples=60, n_features=20, covariates=True).draw(0).cohort.to_frame()
    table.rename(columns={"age": "Age", "sex": "Sex", "cohort": "Batch"}).to_csv("cohort.csv", index=False)
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    (line,) = re.findall(r"^agesift (waves .*)", page, re.MULTILINE)
    (code,) = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    exec(code, {})
    from_python = Path("results/features.csv").read_bytes()
    assert main(shlex.split(line)) == 0
    assert Path("results/features.csv").read_bytes() == from_python
