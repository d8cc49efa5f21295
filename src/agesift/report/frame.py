"""The one report frame. An analysis supplies a verdict, sections, tables and a summary."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from agesift.record import Record
from agesift.report.folder import write_folder
from agesift.report.style import house_style
from agesift.version import __version__

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("agesift.report"), autoescape=True, undefined=jinja2.StrictUndefined
)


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


@dataclass(frozen=True)
class Section:
    """Its parts are paragraphs, bullet lists, pictures and listings."""

    title: str
    parts: Sequence[str | list[str] | Picture | Listing]


@dataclass(frozen=True, kw_only=True)
class Report:
    """`answers` holds a question, its answer and the evidence, for each step to the verdict."""

    title: str
    headline: str
    verdict: str
    answers: Sequence[tuple[str, str, str]]
    cautions: Sequence[str]
    sections: Sequence[Section]
    methods: str
    tables: Mapping[str, pd.DataFrame]
    summary: Mapping[str, Any]
    settings: Mapping[str, Any]
    record: Record
    seed: int

    def html(self) -> str:
        return _TEMPLATES.get_template("report.html").render(report=self, version=__version__)

    def notebook_view(self) -> str:
        """The report in a frame of its own, so that its styles stay out of the notebook."""
        frame = '<iframe sandbox title="agesift report" srcdoc="{{ page }}" style="{{ style }}"></iframe>'
        return _TEMPLATES.from_string(frame).render(page=self.html(), style="width:100%;height:46rem;border:0")

    def files(self) -> dict[str, bytes]:
        pictures = [part for section in self.sections for part in section.parts if isinstance(part, Picture)]
        return {
            "report.html": self.html().encode(),
            "summary.json": json.dumps(self._summary(), indent=2, ensure_ascii=False, allow_nan=False).encode(),
            **{f"{name}.csv": _csv(table) for name, table in self.tables.items()},
            **{f"figures/{picture.name}.svg": picture.svg for picture in pictures},
        }

    def save(self, directory: Path) -> Path:
        write_folder(directory, self.files())
        return directory / "report.html"

    def _summary(self) -> dict[str, Any]:
        record = self.record
        return {
            **self.summary,
            "n_samples": record.n_samples,
            "n_subjects": record.n_subjects,
            "n_features": record.n_features,
            "covariates": record.covariates,
            "left_out": [asdict(entry) for entry in record.left_out],
            "settings": {**record.source.options, **self.settings},
            "seed": self.seed,
            "version": __version__,
            "input": {"file": record.source.file, "sha256": record.source.sha256},
            "methods": self.methods,
        }


def _csv(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {
        name: column.str.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
        for name, column in table.items()
        if len(column) and pd.api.types.is_string_dtype(column)
    }
    return (
        table.assign(**{str(name): column for name, column in text.items()})
        .to_csv(index=False, lineterminator="\n")
        .encode()
    )
