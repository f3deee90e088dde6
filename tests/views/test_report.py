"""The report, read in a real browser."""

import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import seedwise
from benchmarks.report import write_sweep
from benchmarks.simulated import simulate, started
from seedwise.errors import UsageError
from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.base import log_key
from seedwise.orchestrator.views.report import Report, report_of
from tests.browser import chromium

SCRIPT, FORMULA = "<script>alert(1)</script>", r"_$\frac{$ 損失"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def figure_texts(html):
    """By title, the words in each figure."""
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]*)"', html)
    trees = {title: ElementTree.fromstring(base64.b64decode(data)) for data, title in found}
    return {title: {text.strip() for text in tree.itertext()} for title, tree in trees.items()}


def opened(browser, path, width=1100):
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: events.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or events.append(r.url))
    page.goto(path.as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert events == []
    return page


def test_a_sweeps_report(tmp_path, browser):
    spec = write_sweep(tmp_path, 600)
    path = seedwise.report(spec, out=tmp_path / "new" / "report.html")
    page = opened(browser, path)
    assert "fume+overlap is better than ce" in page.locator("main > :first-child").inner_text()
    assert "the loss is NaN" in page.locator("#failures").inner_text()
    assert "lambda_agg" in page.locator("#reproduce").text_content()
    with page.expect_download() as download:
        page.get_by_role("link", name="results.json").click()
    assert json.loads(download.value.path().read_text()) == seedwise.results(spec).to_dict()

    figures = figure_texts(path.read_text())
    assert {"Learning curves", "Seed by seed", "Search progress"} < figures.keys()
    assert {"ce", "fume", "better"} < figures["Every seed, split=official"]
    assert {"lr", "dropout", "harmonic"} < figures["Score against each parameter"]
    overlap_map = figures["lambda_agg by temperature: fume+overlap (split=official)"]
    assert {"overlap=cosine", "overlap=geometric", "overlap=harmonic"} < overlap_map
    important = figures["Parameter importance"]
    assert "ce (split=official), step 20: lr" in important
    assert "ce (split=official), step 20: dropout" not in important

    phone = opened(browser, path, width=390)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_users_text_stays_text(tmp_path, browser):
    rng = np.random.default_rng(0)

    def train(params, seed):
        if params["i"] == 1 and seed == 3:
            raise OverflowError(f"</summary>{SCRIPT}")
        return rng.normal(size=3).tolist()

    space = {"i": 0, "$x_$": {"uniform": [0, 1]}, "kind": {"choice": [SCRIPT, "$a^$"]}}
    variants = {SCRIPT: space, FORMULA: {"i": 1}}
    history = simulate(started(variants=variants, metric="$acc@1_$", budget={"runs": 4}), train)
    store = open_store(str(tmp_path), "simulated")
    (failed,) = [run for run in history.runs.values() if run.failure]
    store.put(log_key(failed.id), b"\xff</pre><img src=x onerror=alert(2)> last words")
    path = report_of(history, store).write(tmp_path / "report.html", tmp_path / "figures")

    page = opened(browser, path)
    assert page.locator("script, [onerror]").count() == 0
    assert f"{FORMULA} against {SCRIPT} is unresolved" in page.locator("#verdict").inner_text()
    page.locator("#failures summary").click()
    assert "onerror=alert(2)> last words" in page.locator("#failures").inner_text()
    figures = figure_texts(path.read_text())
    assert {SCRIPT, FORMULA, "$acc@1_$"} < figures["Learning curves"]
    assert "Parameter importance" not in figures
    assert "No single parameter's effect beats noise" in page.locator("#search").inner_text()
    assert (tmp_path / "figures" / "01-every-seed.pdf").read_bytes().startswith(b"%PDF")
    suffixes = {file.suffix for file in (tmp_path / "figures").iterdir()}
    assert suffixes == {".pdf", ".svg", ".md", ".tex", ".csv", ".json"}


@pytest.mark.parametrize("segments", [0, 1, 7])
def test_an_unfinished_sweep(tmp_path, segments):
    space = {"x": {"loguniform": [1, 9]}, "y": {"int": [1, 9]}}
    start = started(variants={"a": {}, "b": space}, steps=2, goal="minimize", budget={"runs": 2})
    history = simulate(start, lambda params, seed: [1.0, 1.0], segments=segments)
    assert "No verdict yet" in report_of(history, open_store(str(tmp_path), "s")).html()


def test_scores_from_a_file(tmp_path):
    (tmp_path / "s.csv").write_text("variant,seed,score\na,1,1\na,2,3\nb,1,2\nb,2,\n")
    report = Report(seedwise.compare(tmp_path / "s.csv"))
    assert "1 failed" in figure_texts(report.html())["Every seed"]
    with pytest.raises(UsageError, match="cannot write"):
        report.write(tmp_path)
