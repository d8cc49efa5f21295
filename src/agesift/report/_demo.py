"""The demo's overview, with each cohort's data and output beside it."""

from dataclasses import replace

import pandas as pd

from agesift._demo import MORTALITY_TRUTH, Demo
from agesift._result import Result
from agesift.cohort._cohort import Cohort
from agesift.report._frame import Picture, Report, Section


def build(demo: Demo) -> Report:
    files: dict[str, bytes] = {}
    sections = []
    cohorts: list[tuple[str, Cohort, str, dict[str, Result]]] = [
        (case.name, case.simulated.cohort, case.truth, {"waves": case.result, **case.others}) for case in demo.cases
    ]
    cohorts.append(("mortality", demo.mortality.cohort, MORTALITY_TRUTH, {"clock audit": demo.audit}))
    for name, cohort, truth, results in cohorts:
        table = cohort.to_frame().assign(sample="S" + cohort.samples)
        files[f"{name}.csv"] = table.to_csv(index=False, float_format="%.6g").encode()
        parts: list[str | Picture] = [f"Truth: {truth}."]
        for command, result in results.items():
            folder, report = name if command == "waves" else f"{name}-{command.split()[-1]}", result._report()
            files |= {f"{folder}/{file}": content for file, content in report.files().items()}
            parts.append(f"agesift {command}: {result.sentence} The full report is {folder}/report.html.")
            parts.append(replace(report.pictures[0], name=f"{report.pictures[0].name}-{name}"))
        sections.append(Section(f"The '{name}' cohort", parts))
    outcomes = [
        {
            "cohort": case.name,
            "truth": case.true_verdict,
            "verdict": case.result.verdict,
            "right": case.is_right,
        }
        for case in demo.cases
    ]
    return Report(
        title="agesift demo",
        headline=demo.sentence,
        verdict="The first three have uneven ages and correlated features. Only one ages in a wave.",
        answers=[(f"Truth: {case.true_verdict}", f"Verdict: {case.result.verdict}", case.truth) for case in demo.cases],
        sections=sections,
        cautions=[],
        methods="",
        tables={"cohorts": pd.DataFrame(outcomes)},
        summary={"cohorts": outcomes},
        settings={},
        record=demo.record,
        seed=demo.seed,
        attachments=files,
    )
