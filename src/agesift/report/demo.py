"""The demo's overview, with each cohort's data and output beside it."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from agesift.report.folder import write_folder
from agesift.report.frame import Picture, Section
from agesift.simulate.demo import Demo


def save(demo: Demo, directory: Path) -> Path:
    files: dict[str, bytes] = {}
    sections = []
    for case in demo.cases:
        files[f"{case.name}.csv"] = case.table().to_csv(index=False, float_format="%.6g").encode()
        parts: list[str | Picture] = [f"Truth: {case.truth}."]
        for command, result in {"waves": case.result, **case.others}.items():
            folder = case.name if command == "waves" else f"{case.name}-{command}"
            report = result.report()
            files |= {f"{folder}/{name}": content for name, content in report.files().items()}
            parts.append(f"agesift {command}: {result.sentence} The full report is {folder}/report.html.")
            parts.append(replace(report.pictures[0], name=f"{report.pictures[0].name}-{case.name}"))
        sections.append(Section(f"The '{case.name}' cohort", parts))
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
        verdict="All have uneven ages and correlated features. Only one ages in a wave.",
        answers=[(f"Truth: {case.true_verdict}", f"Verdict: {case.result.verdict}", case.truth) for case in demo.cases],
        sections=sections,
        cautions=[],
        methods="",
        tables={"cohorts": pd.DataFrame(outcomes)},
        summary={"cohorts": outcomes},
        settings={},
    )
    write_folder(directory, files | overview.files())
    return directory / "report.html"
