import re
import shlex
from pathlib import Path

from agesift.cli import main
from agesift.simulate import Scenario

ROOT = Path(__file__).parents[1]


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
