import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from agesift import InputError, find_waves, read
from agesift.report._folder import write_folder

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1)", r"$\frac{x_1$", "../白蛋白"]


def test_the_folder_holds_the_result(wave, tmp_path):
    _, result = wave
    out = result.save(tmp_path / "out").parent
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    for key in ("verdict", "p_age", "p_nonlinear", "n_samples", "n_features", "seed"):
        assert summary[key] == getattr(result, key)
    for name in ("rate", "crests"):
        pd.testing.assert_frame_equal(pd.read_csv(out / f"{name}.csv"), getattr(result, name))
    assert {path.stem for path in (out / "figures").glob("*.svg")} == {"rate", "features", "heatmap", "noise"}


def test_plots_draw_on_the_given_axes(wave):
    _, result = wave
    for name in ("rate", "ages", "feature", "heatmap", "noise"):
        ax = Figure().add_subplot()
        assert getattr(result, f"plot_{name}")(ax=ax) is ax
        assert ax.has_data()
    assert "comes in a wave" in result._repr_html_()


@pytest.fixture
def hostile_output(table, saved, tmp_path):
    renamed = table.assign(**{name: table["platelets"] % (7 + k) for k, name in enumerate(HOSTILE)})
    return find_waves(read(saved(renamed))).save(tmp_path / "out").parent


def test_names_stay_text_in_tables_and_figures(hostile_output):
    assert "'=SUM(A1)" in set(pd.read_csv(hostile_output / "features.csv")["feature"])
    assert set(HOSTILE) <= set(ElementTree.parse(hostile_output / "figures" / "heatmap.svg").getroot().itertext())


def test_a_browser_loads_the_report_with_no_network_request(hostile_output):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    address, requests, complaints = (hostile_output / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        # A request that the page's own policy blocks shows only here.
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        text, scripts = page.inner_text("body"), page.locator("script").count()
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert len(widths) == 4
    assert all(widths)
    assert scripts == 0
    assert all(name in text for name in HOSTILE)


def contents(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_earlier_output_is_replaced_whole(tmp_path):
    write_folder(tmp_path / "out", {"old.csv": b"1", "figures/old.svg": b"2"})
    write_folder(tmp_path / "out", {"new.csv": b"3"})
    assert {path.name for path in tmp_path.rglob("*")} == {"out", "new.csv", ".agesift.json"}


@pytest.mark.parametrize("name", ["notes.txt", "rate.csv", "figures/mine.svg", ".agesift.json"])
def test_other_peoples_files_and_edits_are_never_overwritten(name, tmp_path):
    write_folder(tmp_path / "out", {"rate.csv": b"1", "figures/rate.svg": b"2"})
    (tmp_path / "out" / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        write_folder(tmp_path / "out", {"rate.csv": b"3"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_failure_keeps_the_previous_output(step, tmp_path, monkeypatch):
    write_folder(tmp_path / "out", {"a.csv": b"1"})
    before, original, calls = contents(tmp_path), getattr(Path, step), []

    def second_call_fails(path, argument):
        calls.append(path)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")
        return original(path, argument)

    monkeypatch.setattr(Path, step, second_call_fails)
    with pytest.raises(InputError, match="No space left"):
        write_folder(tmp_path / "out", {"a.csv": b"2", "b.csv": b"3"})
    assert contents(tmp_path) == before
