"""report.html as a browser shows it."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from gsmodels.data.simulate import simulate
from gsmodels.evaluation.crossval import cross_validate
from gsmodels.fitted.options import FitOptions
from gsmodels.report.folder import write_evaluation

GENE = "=<script>alert(1)</script>"
CATEGORY = '<img src="pixel.png"> {{ 7 * 7 }}'
STRATA = ["$\\frac{a$", "_<b>&amp;", "\N{CJK UNIFIED IDEOGRAPH-80BA}" + " long" * 20]
COMMAND = "gsmodels evaluate --strata '</code><i>'"
SECTIONS = (
    "verdict flow cohort comparison hazards groups roc calibration decisions strata genes panels methods"
)

# Loads the report at a desktop's width and a phone's, and leaves what it finds as its own text.
INSPECTOR = """<iframe src="report.html" width="1100"></iframe><iframe src="report.html" width="380"></iframe>
<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify([0, 1].map(place => {
  const page = frames[place].document, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  frames[place].scrollTo(0, 3000);
  return {
    contents: [frames[place].scrollY, page.querySelector("nav a").getBoundingClientRect().top],
    promises: all("nav a").slice(1).map(link => [link.text, all(link.hash + " h2")[0].textContent]),
    scales: all("img").map(image => image.width / image.naturalWidth),
    sections: all("section").map(section => section.id).join(" "),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    drawn: all("img").map(image => image.naturalWidth > 0 && image.height > 50 && image.alt != ""),
    injected: all("script, i, td *, caption *").length,
    deadLinks: all("a").filter(link => !page.querySelector(link.hash)).length,
    text: page.body.innerText,
  };
}));
</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    truth = simulate(240, 30, planted=2, effect=0.9)
    cohort = replace(
        truth.cohort,
        samples=np.array(["@S1", *truth.cohort.samples[1:]], dtype=object),
        genes=np.where(truth.cohort.genes == truth.planted[0, 0], GENE, truth.cohort.genes),
        covariates=pd.DataFrame({"age": np.arange(240.0), "site": [CATEGORY, "b", np.nan, "b"] * 60}),
        strata=pd.Series(STRATA * 80, name="<i>type"),
        flow=(("Samples read", 250), ("No follow-up time", 10)),
    )
    evaluation = cross_validate(
        cohort, ["coxnet"], FitOptions(resamples=2), folds=3, repeats=2, panel_sizes=[2, 5]
    )
    folder = tmp_path_factory.mktemp("report") / "out"
    write_evaluation(evaluation, folder, command=COMMAND)
    return folder


def test_in_a_browser_the_page_is_whole_on_its_own_and_names_stay_text(report, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    shutil.copy(report / "report.html", tmp_path)
    (tmp_path / "index.html").write_text(INSPECTOR)
    requested = set()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.add(self.path)

    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            chromium,
            *(f"--{flag}" for flag in flags.split()),
            f"--user-data-dir={tmp_path / 'profile'}",
        ]
        try:
            address = f"http://127.0.0.1:{server.server_port}/"
            dom = subprocess.run(
                [*command, address], capture_output=True, check=True, timeout=120
            ).stdout.decode()
        finally:
            server.shutdown()

    assert requested <= {"/", "/report.html", "/favicon.ico"}
    for page in json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1])):
        assert page["sections"] == SECTIONS
        assert page["drawn"] == [True] * 9
        assert page["contents"][0] == 3000 and 0 <= page["contents"][1] < 40
        assert all(link == heading for link, heading in page["promises"])
        assert min(page["scales"]) >= 1  # and no text is drawn under 7 points, or 9 pixels
        assert (page["overflow"], page["injected"], page["deadLinks"]) == (0, 0, 0)
        for text in (GENE, CATEGORY, *STRATA, COMMAND, "No follow-up time", "Overlap between halves"):
            assert text in page["text"]
        assert not re.search(r"\b(nan|None|inf)\b", page["text"])


def test_figures_are_saved_as_vectors_with_their_text(report):
    figures = {path.stem for path in report.glob("figures/*.svg")}
    assert len(figures) == 9
    assert all((report / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF") for name in figures)
    texts = "".join(path.read_text("utf-8") for path in report.glob("figures/*.svg"))
    assert min(map(float, re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", texts))) >= 7
    assert set(STRATA[:2]) <= set(ElementTree.parse(report / "figures/strata.svg").getroot().itertext())


def test_the_numbers_at_risk_start_from_the_groups_sizes(report):
    first = pd.read_csv(report / "predictions.csv").query("repeat == 0 and model == 'clinical-cox'")
    drawn = set(ElementTree.parse(report / "figures/kaplan_meier.svg").getroot().itertext())
    assert {str(count) for count in first["risk_group"].value_counts()} <= drawn


def test_names_stay_text_in_a_spreadsheet(report):
    assert "'" + GENE in set(pd.read_csv(report / "genes.csv")["gene"])
    assert "'@S1" in set(pd.read_csv(report / "predictions.csv")["sample"])


@pytest.mark.parametrize("models", [["kaplan-meier"], ["clinical-cox", "ridge-cox"]])
def test_a_tiny_cohort_with_little_to_show_still_gets_a_page(models, tmp_path):
    cohort = simulate(24, 8, effect=0).cohort
    cohort = replace(cohort, time=cohort.time // 500, time_unit=None)
    write_evaluation(cross_validate(cohort, models, baselines="none", repeats=1), tmp_path / "out")
    page = re.sub('src="[^"]*"', "", (tmp_path / "out/report.html").read_text())
    assert re.search("<h1>[a-z-]+ is not (shown to be prognostic|tested) in this cohort.</h1>", page)
    assert 'href="#panels"' not in page and 'href="#genes"' not in page
    assert ("no result for clinical-cox (it needs a clinical column" in page) == ("clinical-cox" in models)
    assert not re.search(r"\b(nan|inf)\b", page)


def test_the_methods_name_the_design_the_cohort_and_the_covariates(report):
    methods = (report / "report.html").read_text("utf-8").partition('id="methods"')[2]
    assert "by 3-fold cross-validation, repeated 2 times, in this cohort (240 samples" in methods
    assert re.search("The covariates of coxnet.* were age and site", methods)
