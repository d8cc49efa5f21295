"""The one report frame. An analysis supplies a verdict, sections, tables and a summary."""

import base64
import hashlib
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agesift._result import Result
from agesift._version import __version__
from agesift._wording import counted, listing
from agesift.cohort._choices import SCALES
from agesift.cohort._record import Record
from agesift.io._csv_writer import csv_bytes
from agesift.report._style import house_style

ROWS_SHOWN = 10

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("agesift.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


@dataclass(frozen=True)
class Picture:
    """A figure, shown in the report and saved as figures/<name>.svg."""

    name: str
    figure: Figure
    caption: str

    @cached_property
    def svg(self) -> bytes:
        buffer = io.BytesIO()
        with house_style():
            self.figure.savefig(buffer, format="svg", metadata={"Date": None})
        return buffer.getvalue()

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass(frozen=True)
class Listing:
    """A small table of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    @property
    def kinds(self) -> list[str]:
        """For each column, "words" or "numbers", by what most of its cells start with."""
        starts = [[row[k][0] for row in self.rows if row[k]] for k in range(len(self.header))]
        return ["words" if 2 * sum(map(str.isalpha, own)) > len(own) else "numbers" for own in starts]


@dataclass(frozen=True)
class Explorer:
    """What templates/explorer.js shows. Without JavaScript it stays hidden."""

    explorer_data: Mapping[str, Any]
    note: str


@dataclass(frozen=True)
class Section:
    """Its parts are paragraphs, bullet lists, pictures, listings and explorers."""

    title: str
    parts: Sequence[str | list[str] | Picture | Listing | Explorer]


@dataclass(frozen=True, kw_only=True)
class Report:
    """`answers` holds a question, its answer and the evidence, for each step to the verdict.

    `further` are paragraphs that follow it.
    """

    title: str
    headline: str
    verdict: str
    further: Sequence[str] = ()
    answers: Sequence[tuple[str, str, str]]
    cautions: Sequence[str]
    sections: Sequence[Section]
    methods: str
    tables: Mapping[str, pd.DataFrame]
    summary: Mapping[str, Any]
    settings: Mapping[str, Any]
    record: Record
    seed: int
    attachments: Mapping[str, bytes] = field(default_factory=dict)

    def html(self) -> str:
        # The page's policy lets this one script run, and no other.
        script = files("agesift.report").joinpath("templates/explorer.js").read_text(encoding="utf-8")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        return _TEMPLATES.get_template("report.html").render(
            report=self, scale=SCALES[self.record.transform], version=__version__, script=script, script_digest=digest
        )

    def notebook_view(self) -> str:
        """The report in a frame of its own, so that its styles stay out of the notebook."""
        frame = (
            '<iframe sandbox="allow-scripts" title="agesift report" srcdoc="{{ page }}" style="{{ style }}"></iframe>'
        )
        return _TEMPLATES.from_string(frame).render(page=self.html(), style="width:100%;height:46rem;border:0")

    @property
    def pictures(self) -> list[Picture]:
        return [part for section in self.sections for part in section.parts if isinstance(part, Picture)]

    def files(self) -> dict[str, bytes]:
        return {
            **self.attachments,
            "report.html": self.html().encode(),
            "summary.json": json.dumps(_plain(self._summary()), indent=2, ensure_ascii=False, allow_nan=False).encode(),
            **{f"{name}.csv": csv_bytes(table) for name, table in self.tables.items()},
            **{f"figures/{picture.name}.svg": picture.svg for picture in self.pictures},
        }

    def _summary(self) -> dict[str, Any]:
        record = self.record
        return {
            **self.summary,
            "n_samples": record.n_samples,
            "n_subjects": record.n_subjects,
            "n_features": record.n_features,
            "covariates": record.covariates,
            "transform": record.transform,
            "left_out": [asdict(entry) for entry in record.left_out],
            "notes": record.source.notes,
            "settings": {**record.source.options, **self.settings},
            "seed": self.seed,
            "version": __version__,
            "input": {"file": record.source.file, "sha256": record.source.sha256},
            "methods": self.methods,
        }


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, and no NaN."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def format_q(q: float) -> str:
    return "not testable" if q != q else "< 1e-15" if q < 1e-15 else f"{q:.2g}"


def methods_opening(result: Result) -> str:
    record = result.record
    subjects = f" from {record.n_subjects:,} subjects" if record.n_subjects < record.n_samples else ""
    adjusted = f", adjusting for {listing(record.covariates, 100)}" if record.covariates else ""
    gaps = " Missing values were not imputed: each feature was analysed on the samples in which it was measured."
    return (
        (
            f"We analysed {counted(record.n_features, 'feature')} in {record.n_samples:,} samples{subjects} with "
            f"agesift {__version__} (seed {result.seed}), with the values {SCALES[record.transform]}{adjusted}."
        )
        + survey_sentence(record)
        + gaps * record.has_gaps
    )


def survey_sentence(record: Record) -> str:
    return f" We allowed for the survey's design: {record.survey}." if record.survey else ""
