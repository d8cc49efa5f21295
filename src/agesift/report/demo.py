"""The demo's overview, with each cohort's data and output beside it."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from agesift.report import waves
from agesift.report.folder import write_folder
from agesift.report.frame import Picture, Section
from agesift.simulate.demo import Demo


def save(demo: Demo, directory: Path) -> Path:
    files: dict[str, bytes] = {}
    sections = []
    for case in demo.cases:
        report = waves.build(case.result)
        files |= {f"{case.name}/{name}": content for name, content in report.files().items()}
        files[f"{case.name}.csv"] = case.table().to_csv(index=False, float_format="%.6g").encode()
        rate = next(part for part in report.sections[0].parts if isinstance(part, Picture))
        text = f"Truth: {case.truth}. Found: {case.result.sentence} The full report is {case.name}/report.html."
        sections.append(Section(f"The '{case.name}' cohort", [text, replace(rate, name=f"rate-{case.name}")]))
    outcomes = [
        {
            "cohort": case.name,
            "truth": case.true_verdict,
            "verdict": case.result.verdict,
            "right": case.is_right,
        }
        for case in demo.cases
    ]
    overview = replace(
        report,
        title="agesift demo",
        headline=f"{sum(case.is_right for case in demo.cases)} of {len(demo.cases)} simulated cohorts judged rightly",
        verdict="Both cohorts have uneven ages and correlated features. Only one ages in a wave.",
        answers=[(f"Truth: {case.true_verdict}", f"Verdict: {case.result.verdict}", case.truth) for case in demo.cases],
        sections=sections,
        methods="",
        tables={"cohorts": pd.DataFrame(outcomes)},
        summary={"cohorts": outcomes},
        settings={},
    )
    write_folder(directory, files | overview.files())
    return directory / "report.html"
