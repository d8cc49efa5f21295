import json
import os
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from agesift import find_waves, read

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1)", r"$\frac{x_1$", "../白蛋白"]


def test_the_folder_holds_the_result(wave, tmp_path):
    _, result = wave
    out = result.save(tmp_path / "out").parent
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    for key in ("verdict", "p_age", "p_nonlinear", "n_samples", "n_features", "seed"):
        assert summary[key] == getattr(result, key)
    for name in ("rate", "crests"):
        pd.testing.assert_frame_equal(pd.read_csv(out / f"{name}.csv"), getattr(result, name))
    assert {path.stem for path in (out / "figures").glob("*.svg")} == {
        "rate",
        "rivals",
        "features",
        "heatmap",
        "volcano",
        "components",
        "noise",
    }


def test_plots_draw_on_the_given_axes(wave):
    _, result = wave
    for name in ("rate", "ages", "feature", "heatmap", "noise", "rivals", "volcano", "components"):
        ax = Figure().add_subplot()
        assert getattr(result, f"plot_{name}")(ax=ax) is ax
        assert ax.has_data()
    assert "comes in a wave" in result._repr_html_()


@pytest.fixture
def hostile_output(table, saved, tmp_path):
    renamed = table.assign(**{name: table["platelets"] % (7 + k) + table["age"] / 4 for k, name in enumerate(HOSTILE)})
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
    assert len(widths) == len(list(hostile_output.glob("figures/*.svg")))
    assert all(widths)
    assert scripts == 0
    assert all(name in text for name in HOSTILE)
