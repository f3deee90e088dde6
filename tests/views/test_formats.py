import csv
import io
import json
import re

import numpy as np
import pytest
import yaml
from markdown_it import MarkdownIt
from rich.console import Console

from benchmarks.simulated import simulate, started
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.views import formats, terminal, wording
from seedwise.orchestrator.views.winners import winners_yaml

DAQUAR = {
    "fume": [28.11, 28.59, 29.55, 28.71, 28.99],
    "fume+overlap": [28.87, 28.59, 29.91, 29.63, 29.79],
}
HOSTILE = [
    "<script>alert(1)</script>",
    '=HYPERLINK("x")',
    r"\input{/etc/passwd} 5% $a_b$ & #",
    "[bold red]x[/] | *y* `z` __w__ [l](http://x)",
    "\x1b[2Jclear",
]


def judged(table, segments=-1, **keys):
    rows = list(table.values())
    start = started(variants={name: {"i": i} for i, name in enumerate(table)}, **keys)
    return results_of(simulate(start, lambda p, seed: rows[p["i"]][seed], segments=segments))


def shown(results):
    console = Console(file=io.StringIO(), width=60)
    terminal.show(results, console)
    return console.file.getvalue()


@pytest.fixture(scope="module")
def hostile():
    return judged({name: np.arange(5.0) ** i for i, name in enumerate(HOSTILE)})


def test_the_terminal_ends_with_the_verdict():
    lines = shown(judged(DAQUAR, collapse=28.5)).splitlines()
    assert "fume 5 28.79 ± 0.53 28.13 to 29.45 28.11 1 (≤66%) baseline" in [
        " ".join(line.split()) for line in lines
    ]
    assert lines[-1] == (
        "fume+overlap is better than fume: +0.57 (95% interval +0.09 to +1.04, p = 0.029, "
        "paired t test on 5 seeds)."
    )


@pytest.mark.parametrize("segments", [0, 1, 3])
def test_every_format_shows_an_unfinished_sweep(segments):
    results = judged(DAQUAR, segments, across={"data": ["a", "b"]})
    assert shown(results).endswith("No verdict yet: the declared seeds are not all in.\n")
    for render in formats.FORMATS.values():
        assert "fume+overlap" in render(results)


@pytest.mark.parametrize(
    ("scale", "cell"),
    [(1e-12, "2.879e-11 ± 5.307e-13"), (0.01, "0.2879 ± 0.0053"), (1e3, "28790 ± 531")],
)
def test_digits_follow_the_noise(scale, cell):
    assert cell in shown(judged({"a": np.array(DAQUAR["fume"]) * scale}))


def test_verdicts_on_too_few_seeds_for_their_family_carry_a_warning():
    table = {name: np.array(DAQUAR["fume"]) * (i + 1) for i, name in enumerate("abc")}
    assert "luck can fake" in shown(judged(table, seeds=3))
    assert "luck can fake" not in shown(judged(table, seeds=4))


def test_rounding_never_contradicts_a_verdict():
    number = wording.Numbers(judged(DAQUAR).variants)
    assert number.span((0.0004, 1.0), "+") == "+0.0004 to +1.00"
    assert float(wording.p_text(0.04996)) < 0.05


def test_scores_that_overflow_still_give_strict_json():
    data = json.loads(formats.as_json(judged({"a": [1, 2, 3, 4, 5], "b": [1, 2, 1e300, 4, 5]})))
    assert data["comparisons"][0]["verdict"] == "unresolved"
    assert data["variants"][1]["worst"] == 1


def test_names_stay_text_in_the_terminal(hostile):
    text = shown(hostile)
    assert "\x1b" not in text
    assert all(wording.printable(name) in text for name in HOSTILE)


def test_names_stay_text_in_markdown(hostile):
    tokens = MarkdownIt("commonmark").enable("table").parse(formats.as_markdown(hostile))
    inline = [token.children for token in tokens if token.type == "inline"][1:]
    assert {child.type for children in inline for child in children} == {"text"}
    cells = {"".join(child.content for child in children) for children in inline}
    assert set(map(wording.printable, HOSTILE)) <= cells


def test_names_stay_text_in_latex(hostile):
    text = formats.as_latex(hostile)
    assert r"\textbackslash{}input\{/etc/passwd\} 5\% \$a\_b\$ \& \# & 5 &" in text
    assert not re.search(r"\\input|^\[|<", text, re.MULTILINE)
    assert r"$\lambda$=1" in formats.as_latex(judged({"λ=1": DAQUAR["fume"]}))


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers(hostile):
    rows = list(csv.DictReader(io.StringIO(formats.as_csv(hostile))))
    assert rows[1]["variant"] == "'" + HOSTILE[1]
    assert float(rows[1]["difference_low"]) == hostile.comparisons[0].interval[0] < 0
    assert [v["name"] for v in json.loads(formats.as_json(hostile))["variants"]] == HOSTILE


def test_winners_come_best_first_with_their_checkpoints():
    results = judged(DAQUAR)
    results.variants[1].checkpoints = {0: "checkpoints/a"}
    winners = yaml.safe_load(winners_yaml(results, "s3://bucket/{}".format))
    assert list(winners) == ["fume+overlap", "fume"]
    assert winners["fume+overlap"]["params"] == {"i": 1}
    assert winners["fume+overlap"]["checkpoints"] == {0: "s3://bucket/checkpoints/a"}
