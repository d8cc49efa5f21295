import json
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from agesift import Cohort, find_waves, read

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
        "shapes",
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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.slow
def test_a_browser_loads_the_report_with_no_network_request(hostile_output, browser):
    address, requests, complaints = (hostile_output / "report.html").as_uri(), [], []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: requests.append(request.url))
    # A request that the page's own policy blocks shows only here.
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(address)
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert len(widths) == len(list(hostile_output.glob("figures/*.svg")))
    assert all(widths)
    # The explorer and its data.
    assert page.locator("script").count() == 2
    assert set(HOSTILE) <= set(page.locator("#explorer td button").all_inner_texts())


@pytest.mark.slow
def test_a_reader_finds_sorts_and_plots_a_feature_or_does_without_javascript(wave, browser, tmp_path):
    simulated, result = wave
    address, page = result.save(tmp_path / "out").as_uri(), browser.new_page(offline=True)
    page.goto(address)
    page.get_by_role("button", name="Slope per unit of age").click()
    assert page.locator("#explorer td").first.inner_text() == result.features.nsmallest(1, "slope")["feature"].item()
    page.get_by_label("Search the features").fill("FEATURE_217")
    page.locator("#explorer tbody tr").click()
    assert page.locator("#explorer svg text").first.text_content().startswith("feature_217: ")
    heights = page.evaluate("[...document.querySelectorAll('#explorer circle')].map(point => point.cy.baseVal.value)")
    assert np.corrcoef(heights, simulated.cohort.chunk(np.array([216]))[:, 0])[0, 1] < -0.999
    assert page.locator("#explorer .curve").count() == 1

    plain = browser.new_page(offline=True, java_script_enabled=False)
    plain.goto(address)
    assert not plain.locator("#explorer").is_visible()
    assert result.sentence in plain.inner_text("body")


@pytest.mark.slow
def test_the_page_of_many_features_stays_under_5_mb():
    rng, age = np.random.default_rng(0), np.linspace(20, 80, 30)
    values = np.outer(age, rng.normal(0, 0.05, 40_000)) + rng.normal(size=(30, 40_000))
    cohort = Cohort(pd.DataFrame(values).add_prefix("a rather long name, as some assays have: "), age)
    assert len(find_waves(cohort, rivals="none")._report().html().encode()) < 5e6
