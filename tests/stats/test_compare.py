import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import seedwise
from seedwise.errors import UsageError
from seedwise.orchestrator.compare.numbers import scores_of

SEEDS = [42, 84, 126, 168, 210]
SCORES = {
    "fume": [0.2811, 0.2859, 0.2955, 0.2871, 0.2899],
    "overlap": [0.2887, 0.2859, 0.2991, 0.2963, 0.2979],
}
ROWS = [(name, *run) for name, scores in SCORES.items() for run in zip(SEEDS, scores, strict=True)]


def text(header="variant,seed,score", row=lambda *cells: "{},{},{}".format(*cells)):
    return "\n".join([header, *(row(*cells) for cells in ROWS)]) + "\n"


CLEAN = text()


@pytest.fixture
def compare(tmp_path):
    def run(content, **options):
        path = tmp_path / "scores.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return seedwise.compare(path, **options)

    return run


def test_the_command_prints_only_json(tmp_path):
    (tmp_path / "s.csv").write_text(CLEAN)
    command = [sys.executable, "-m", "seedwise", "compare", "s.csv", "--goal", "minimize"]
    done = subprocess.run(
        [*command, "--baseline", "OVERLAP", "--json"], cwd=tmp_path, capture_output=True, check=True
    )
    data = json.loads(done.stdout)
    assert data["variants"][0]["scores"]["42"] == 0.2811
    (c,) = data["comparisons"]
    assert (c["variant"], c["baseline"], c["verdict"]) == ("fume", "overlap", "better")
    assert [c["difference"], *c["interval"]] == pytest.approx(
        [-0.00568, -0.01041, -0.00095], abs=1e-6
    )
    assert c["p"] == pytest.approx(0.0290, abs=5e-5)
    refused = subprocess.run([*command, "--json", "--csv"], cwd=tmp_path, capture_output=True)
    assert (refused.returncode, refused.stdout) == (2, b"")


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": text(row=lambda v, k, s: f'{v},{k},"{s}"'.replace(".", ",")),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "letter case": text(
        " Variant , SEED,Score (%)", lambda v, k, s: f"{v.upper() if k == 84 else v},{k},{s}"
    ),
    "percent signs": text(row=lambda v, k, s: f"{v},{k},{100 * s:.2f}%"),
    "French percent": text(
        "variant;seed;score", lambda v, k, s: f"{v};{k};{100 * s:.2f}\u202f%".replace(".", ",")
    ),
    "a title": "sep=,\nScores; by variant, final\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "two files joined": CLEAN.replace("overlap,42", "variant,seed,score\noverlap,42"),
    "a pandas index": text(",score,variant,seed,", lambda v, k, s: f"7,{s:e},{v},{k}.0,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_spreadsheets_save_it(compare, form):
    assert compare(SAVED[form]).to_dict() == compare(CLEAN).to_dict()


def test_rows_are_paired_by_seed_not_by_position(compare):
    lines = CLEAN.splitlines()
    shuffled = compare("\n".join(lines[:6] + lines[:5:-1]))
    assert shuffled.comparisons[0].p == pytest.approx(0.0290, abs=5e-5)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "It is empty"),
        ("variant,seed,score\n", {}, "no scores"),
        (text("method,seed,acc"), {}, "seem to be 'method', 'seed', 'acc'"),
        (text("variant,score,score"), {}, "several columns named 'score'"),
        (CLEAN.replace(".", ","), {}, "line 2 has more cells"),
        (CLEAN + "fume,42,0.3\n", {}, "line 12: 'fume' has seed 42 again, after .*line 2"),
        (CLEAN + "fume,mean,0.3\n", {}, "line 12: 'mean' looks like a summary"),
        (CLEAN + "Total,630,2.9\n", {}, "line 12: 'total' looks like a summary"),
        (CLEAN + ",7,0.3\n", {}, "line 12 has no variant"),
        (CLEAN.replace("0.2955", "0.29 ± 0.01"), {}, "line 4: the score '0.29 ± 0.01' is not"),
        (CLEAN.replace("0.2955", '"0,2955"'), {}, "line 4: .* with '.' as its decimal mark"),
        (CLEAN.replace("0.2955", "29.55%"), {}, "line 2: '0.2811' has no percent sign"),
        ('variant,seed,score\na,1,"1,234"\n', {}, "line 2: .* may mark decimals or thousands"),
        ("variant;seed;score\na;1;1.234\n", {}, "may mark decimals or thousands"),
        (CLEAN.encode("utf-16"), {}, "not utf-8 text.*--encoding"),
        (CLEAN, {"encoding": "klingon"}, "--encoding"),
        (CLEAN, {"baseline": "fum"}, "Did you mean 'fume'"),
        (CLEAN, {"goal": "maximise"}, "Did you mean 'maximize'"),
        (CLEAN, {"across": ["data"]}, "no column named 'data'"),
        ("variant,score\n" + "".join(f"v{i},1\n" for i in range(501)), {}, "more than 500"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_what_cannot_be_read_is_named(compare, content, options, message):
    with pytest.raises(UsageError, match=message):
        compare(content, **options)


def test_options_settle_what_the_file_leaves_open(compare):
    content = "méthode;run;acc\na;1;1.234\n".encode("cp1252")
    options = {"variant": "Méthode", "seed": "run", "score": "acc", "encoding": "cp1252"}
    assert compare(content, decimal=",", **options).variants[0].scores == {1: 1234}
    assert compare(content, decimal=".", **options).variants[0].scores == {1: 1.234}


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_grouped_digits(cents, marks):
    written = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert scores_of([("", cell) for cell in written], None, ";") == [v / 100 for v in cents]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "-inf", "failed"])
def test_a_run_without_a_score_is_not_dropped(compare, cell):
    content = CLEAN.replace("0.2991", cell)
    results = compare(content)
    assert (results.variants[1].failed, results.comparisons[0].verdict) == (1, "unresolved")
    assert compare(content, failure_score=0.05).variants[1].scores[126] == 0.05


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (text(row=lambda v, k, s: f"{v},{v}{k},{s}"), {}),
        (text("variant,score", lambda v, k, s: f"{v},{s}"), {}),
        (CLEAN, {"unpaired": True}),
    ],
    ids=["other seeds", "no seeds", "by choice"],
)
def test_unpaired_seeds_get_welchs_test(compare, content, options):
    (c,) = compare(content, **options).comparisons
    assert (c.test, c.p) == ("Welch t", pytest.approx(0.1486, abs=5e-5))


def test_unequal_seeds_all_count(compare):
    (c,) = compare(CLEAN + "overlap,7,0.1\n").comparisons
    assert (c.test, c.seeds) == ("Welch t", (6, 5))
    assert c.difference < 0


def test_names_that_differ_in_case_and_share_seeds_are_two_variants(compare):
    assert [v.name for v in compare(CLEAN.replace("overlap", "FUME")).variants] == ["fume", "FUME"]


def test_across(compare):
    content = text("variant,seed,score,data", lambda v, k, s: f"{v},{k},{s},x\n{v},{k},{-s},y")
    with pytest.raises(UsageError, match=r"differ in 'data'.*--across"):
        compare(content)
    results = compare(content, across=["data"])
    assert [c.setting for c in results.comparisons] == [{"data": "x"}, {"data": "y"}]
    assert results.aggregates[0].difference == 0


def test_an_mlflow_experiment(tmp_path, compare):
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    uri = f"sqlite:///{tmp_path}/mlflow.db"
    with pytest.raises(UsageError, match="no database"):
        seedwise.compare("old", mlflow=uri)
    client = MlflowClient(uri)
    experiment = client.create_experiment("old", str(tmp_path))
    parent = {"mlflow.parentRunId": client.create_run(experiment).info.run_id}
    runs = [(*row, "FINISHED") for row in ROWS] + [("fume", 1, 9, "RUNNING"), ("x", 1, 9, "FAILED")]
    for time, (name, seed, score, status) in enumerate(runs, start=1):
        run = client.create_run(experiment, time, parent).info.run_id
        metrics = [Metric("acc", 0, time, 0), Metric("acc", score, time, 1)]
        client.log_batch(run, metrics, [Param("loss", name), Param("seed", str(seed))])
        client.update_run(run, status)
    options = {"mlflow": uri, "variant": "loss", "score": "acc"}
    results = seedwise.compare("old", where="params.loss != 'x'", **options)
    assert results.comparisons == compare(CLEAN).comparisons
    assert results.variants[0].notes == ["Runs left out, still running: 1."]
    assert seedwise.compare("old", **options).variants[2].failed == 1
    for name, change, message in [
        ("odl", {}, "Did you mean 'old'"),
        ("old", {"score": "ac"}, "Did you mean 'acc'"),
        ("old", {"variant": "los"}, "Did you mean 'loss'"),
        ("old", {"where": "nonsense"}, "cannot read 'old'"),
    ]:
        with pytest.raises(UsageError, match=message):
            seedwise.compare(name, **options | change)
