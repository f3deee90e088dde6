"""The search's keys in a spec file."""

import pytest

from seedwise.errors import SpecError
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.spec.searching import Objective

SPEC = """\
trainable: train.py:train
metric: value
goal: maximize
params:
  rate: {loguniform: [1e-4, 1]}
  optimizer: {choice: [sgd, adam]}
  momentum: {uniform: [0, 1], when: {optimizer: sgd}}
variants: {plain: {loss: ce}, fuzzy: {loss: fml, weight: {int: [1, 9]}}}
"""


@pytest.fixture
def spec_with(tmp_path):
    def loaded(line):
        (tmp_path / "sweep.yaml").write_text(SPEC + line + "\n")
        return load(tmp_path / "sweep.yaml").spec

    return loaded


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("early_stop: 0", "boolean"),
        ("min_steps: 0", "greater than or equal to 1"),
        ("objective: median", "{mean_minus_sd: 1}"),
        ("objective: {mean_minus_std: 1}", "Did you mean 'mean_minus_sd'?"),
        ("objective: {lower_tail: 25}", "less than 1"),
        ("objective: {lower_tail: 0.2, mean_minus_sd: 1}", "two objectives"),
        ("sampler: bayes", "'tpe'"),
        ("start: {rate: 0.1}", "list"),
        ("start: [{rat: 0.1}]", "Did you mean 'rate'?"),
        ("start: [{rate: 3}]", "such as 1.0"),
        ("start: [{rate: fast}]", "no variant can take"),
        ("start: [{weight: 2.2, loss: fml}]", "such as 2"),
        ("start: [{optimizer: lion}]", "such as sgd"),
        ("start: [{optimizer: adam, momentum: 0.9}]", "not in use"),
    ],
)
def test_a_bad_key_gets_its_line_and_a_cure(spec_with, line, cure):
    with pytest.raises(SpecError, match=r"sweep\.yaml:9") as caught:
        spec_with(line)
    assert cure in str(caught.value)


def test_short_forms(spec_with):
    assert spec_with("objective: mean_minus_sd").objective == Objective(mean_minus_sd=1)
    assert spec_with("sampler: TPESampler").sampler == "tpe"


def test_a_start_may_suit_only_one_variant(spec_with):
    assert spec_with("start: [{loss: fml, weight: 3}]").start == [{"loss": "fml", "weight": 3}]


def test_only_a_real_change_reopens_the_search(spec_with):
    specs = [spec_with(line) for line in ("", "objective: mean", "objective: lower_tail")]
    unsaid, said, changed = (spec.basis(spec.arms[0]) for spec in specs)
    assert unsaid == said != changed
