"""MLflow's real UI, as `seedwise ui` opens it, in a real browser."""

import re

import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from benchmarks.simulated import simulate, started
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.views.mlflow.entries import variant_entries
from tests.browser import chromium
from tests.project import Project
from tests.tracking.shown import level, shown_runs

TRAIN = """
import random

def train(params, seed):
    for step in range(1, 5):
        yield {"acc@1": params["gain"] - params["λ"] - 1 / step + random.gauss(0, params["sd"])}
"""
SCRIPT = "<script>alert(1)</script>"
KEYS = {
    "metric": "acc@1",
    "steps": 4,
    "params": {"λ": {"uniform": [0, 0.1]}},
    "variants": {"plain": {"gain": 1, "sd": 0.1}, SCRIPT: {"gain": 3, "sd": 0.01}},
}
PATIENCE = 60_000
# MLflow's assistant would cover a third of the page.
NO_ASSISTANT = "localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def shown(served, tmp_path_factory):
    """A second sweep in the store that is being served."""
    project = Project(tmp_path_factory.mktemp("names"))
    project.keys = KEYS | {"name": "names", "store": str(served.folder / "seedwise-runs")}
    project.results = project.train(TRAIN, **project.keys).run()
    project.client = MlflowClient(served.address)
    project.experiment = shown_runs(project.client, project.history)[0].info.experiment_id
    return project


@pytest.fixture
def page(served, shown):
    dialogs = []
    with chromium() as browser:
        context = browser.new_context(viewport={"width": 1600, "height": 1000})
        context.set_default_timeout(PATIENCE)
        context.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        context.route(
            lambda url: not url.startswith(served.address) or "/assistant/" in url,
            lambda route: route.abort(),
        )
        context.add_init_script(NO_ASSISTANT)
        page = context.new_page()
        page.goto(re.sub(r"experiments/\d+", f"experiments/{shown.experiment}", served.page))
        yield page
    assert dialogs == []


def follow(page, view):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name=view, exact=True).click()
    return opened.value


def test_variants_are_rows_that_sort_and_compare(shown, page):
    def first(column):
        return page.locator(f'.ag-row[row-index="0"] [col-id*="{column}"]')

    expect(page.locator('.ag-row [col-id*="verdict"]')).to_have_count(2)
    plain, better = shown.results.variants
    expect(first("verdict")).to_have_text("better")
    expect(first("mean")).to_contain_text(str(better.mean)[:5])
    page.get_by_role("columnheader").get_by_text("sd", exact=True).click()
    expect(first("verdict")).to_have_text("baseline")
    expect(first("mean")).to_contain_text(str(plain.mean)[:5])

    page.locator(".ag-header-select-all input:visible").first.click()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".parcoords .axis-title")).to_contain_text(["gain", "sd", "mean"])
    page.get_by_role("link", name="curve/acc_at_1").click()
    expect(page.locator(".scatterlayer .trace .js-line")).not_to_have_count(0)
    steps = page.locator(".js-plotly-plot").evaluate("plot => plot.data.map(line => line.x)")
    assert len(steps) >= 2
    assert all(len(line) == 4 for line in steps)


def test_the_other_views_and_the_report(page):
    page = follow(page, "Configs")
    expect(page.get_by_role("columnheader").get_by_text("search_score")).to_be_visible()
    expect(page.get_by_role("columnheader").get_by_text("λ", exact=True)).to_be_visible()
    page.goto(page.url + "&compareRunsMode=CHART")
    expect(page.locator(".parcoords .dimension")).to_contain_text(["λ", "search_score"])

    page = follow(page, "Tree")
    page.get_by_role("link", name="plain", exact=True).click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").first.click()
    report = page.frame_locator("iframe")
    expect(report.locator("#verdict")).to_contain_text(f"{SCRIPT} is better than plain")


def test_more_seeds_replace_the_mean_curve_and_the_report(served, shown):
    client, experiment = shown.client, shown.experiment
    note = client.get_experiment(experiment).tags["mlflow.note.content"]
    assert "&lt;script&gt;alert(1)&lt;/script&gt; is better than plain" in note
    client.set_experiment_tag(experiment, "mlflow.note.content", note + " My own words.")

    results = shown.train(TRAIN, **shown.keys, seeds=4).run()
    runs = {run.info.run_name: run for run in level(shown_runs(client, shown.history), "variant")}
    run = runs["plain"].info.run_id
    assert [point.value for point in client.get_metric_history(run, "mean")] == [
        results.variants[0].mean
    ]
    curve = client.get_metric_history(run, "acc_at_1")
    assert [point.step for point in curve] == [1, 2, 3, 4]
    assert curve[-1].value == pytest.approx(results.variants[0].mean)
    (report,) = served.folder.rglob(f"{run}/artifacts/report.html")
    assert "paired t test on 4 seeds" in report.read_text()
    assert "My own words" in client.get_experiment(experiment).tags["mlflow.note.content"]


def test_a_live_sweep_shows_a_figure_only_once_it_is_settled():
    start = started(variants={"a": {"x": 0}, "b": {"x": 1}}, metric="p")
    shown = {}
    for segments in [*range(11), -1]:
        history = simulate(start, lambda p, seed: [0, p["x"] + seed ** p["x"]], segments=segments)
        for entry in variant_entries(history, results_of(history), is_live=True):
            points = {point[:3] for point in entry.points}
            assert shown.get(entry.key, set()) <= points
            shown[entry.key] = points
    assert {("mean", 3, 0), ("curve/p", 3, 2), ("difference", 2, 0)} < shown["b"]
