import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedwise.orchestrator.spec.load import load
from seedwise.search_spaces.space import Choice, Range, canonical

BASE = {"trainable": "train.py:train", "metric": "score", "goal": "maximize"}


def arms(**keys):
    return load(BASE | keys).spec.arms


def configs(params):
    (arm,) = arms(params=params)
    return [made for _, made in arm.space.configs()]


def test_steps_give_the_decimals_that_were_meant():
    values = [c["x"] for c in configs({"x": {"uniform": [0.1, 0.55], "step": 0.1}})]
    assert values == [0.1, 0.2, 0.3, 0.4, 0.5]


def test_whole_ranges_include_both_ends_and_give_ints():
    assert canonical(configs({"n": {"logint": [2, 4]}})) == '[{"n":2},{"n":3},{"n":4}]'


def test_options_that_python_calls_equal_stay_apart():
    (arm,) = arms(params={"x": {"choice": [1, 1.0, True, [1], None]}})
    assert [arm.space.locate(params) for _, params in arm.space.configs()] == [
        {"x": index} for index in range(5)
    ]


def test_when_may_name_a_later_parameter():
    params = {
        "momentum": {"choice": [0, 0.9], "when": {"optimizer": "sgd"}},
        "optimizer": {"choice": ["adam", "sgd"]},
    }
    assert configs(params) == [
        {"optimizer": "adam"},
        {"optimizer": "sgd", "momentum": 0},
        {"optimizer": "sgd", "momentum": 0.9},
    ]


def test_when_looks_in_its_own_group_first_and_chains():
    params = {
        "kind": "b",
        "net": {
            "kind": {"choice": ["a", "b"]},
            "deep": {"choice": [True, False], "when": {"kind": "a"}},
        },
        "layers": {"value": 9, "when": {"net.deep": True}},
    }
    assert [(c["net"], c.get("layers")) for c in configs(params)] == [
        ({"kind": "a", "deep": True}, 9),
        ({"kind": "a", "deep": False}, None),
        ({"kind": "b"}, None),
    ]


def test_dimensions_nest_in_the_options_of_a_choice():
    options = [{"name": "adam"}, {"name": "sgd", "momentum": {"choice": [0, 0.9]}}, {"int": [1, 2]}]
    assert [c["optimizer"] for c in configs({"optimizer": {"choice": options}})] == [
        {"name": "adam"},
        {"name": "sgd", "momentum": 0},
        {"name": "sgd", "momentum": 0.9},
        1,
        2,
    ]


def test_lists_and_wrapped_mappings_are_plain_values():
    params = {"sizes": [1, 2], "raw": {"value": {"uniform": [0, 1]}}, "empty": {}}
    assert configs(params) == [{"sizes": [1, 2], "raw": {"uniform": [0, 1]}, "empty": {}}]


def test_each_grid_cell_is_a_variant_with_only_the_dimensions_that_apply():
    found = arms(
        params={
            "lr": {"grid": [0.001, 0.01]},
            "loss": {"grid": ["ce", "fml"]},
            "weight": {"uniform": [0, 1], "when": {"loss": "fml"}},
        },
        variants={"fume": {}, "fixed": {"lr": 1, "loss": "ce"}},
    )
    assert [(arm.variant, len(arm.space.searched)) for arm in found] == [
        ("fume[lr=0.001,loss=ce]", 0),
        ("fume[lr=0.001,loss=fml]", 1),
        ("fume[lr=0.01,loss=ce]", 0),
        ("fume[lr=0.01,loss=fml]", 1),
        ("fixed", 0),
    ]


def test_variants_merge_groups_key_by_key_and_replace_dimensions_whole():
    (arm,) = arms(
        params={"opt": {"name": "sgd", "lr": {"uniform": [0, 1], "step": 0.5}}},
        variants={"a": {"opt": {"lr": {"choice": [7]}}}},
    )
    assert arm.space.example() == {"opt": {"name": "sgd", "lr": 7}}


def test_settings_are_the_product_of_across_and_can_switch_dimensions():
    found = arms(
        params={"model": {"size": 1}, "drop": {"uniform": [0, 1], "when": {"data": "b"}}},
        across={"data": ["a", "b"], "model.size": [2, 3]},
    )
    assert [(a.space.example()["model"]["size"], len(a.space.searched)) for a in found] == [
        (2, 0),
        (3, 0),
        (2, 1),
        (3, 1),
    ]
    assert found[0].key == "default (data=a, model.size=2)"


def test_the_horizon_is_part_of_the_identity_only_where_it_is_used():
    def identities(params):
        found = (arms(params=params, steps=steps)[0] for steps in (3, 4))
        return {arm.config_id(arm.space.example()) for arm in found}

    assert len(identities({"epochs": "{steps}"})) == 2
    assert len(identities({"epochs": 3})) == 1


LEAVES = st.sampled_from(
    [
        {"uniform": [-1, 1]},
        {"uniform": [0, 1], "step": 0.3},
        {"loguniform": [1e-5, 1]},
        {"int": [0, 9], "step": 2},
        {"logint": [1, 64]},
        "text",
        [1, 2],
        None,
    ]
)
NODES = st.recursive(
    LEAVES,
    lambda inner: (
        st.dictionaries(st.sampled_from("abc"), inner, min_size=1)
        | st.lists(inner, min_size=1, max_size=3, unique_by=canonical).map(lambda o: {"choice": o})
    ),
    max_leaves=6,
)


@given(NODES, st.randoms(use_true_random=False))
def test_any_drawn_config_can_be_located_and_drawn_again(node, random):
    (arm,) = arms(params={"root": node})

    def pick(parameter):
        domain = parameter.domain
        if isinstance(domain, Choice):
            return random.randrange(len(domain.options))
        return domain.nearest(random.uniform(domain.low - 1, domain.high + 1))

    _, params = arm.space.draw(pick)
    point = arm.space.locate(params)
    assert canonical(arm.space.draw(lambda p: point[p.name])[1]) == canonical(params)
    assert arm.space.locate(params | {"other": 1}) is None


@pytest.mark.parametrize(("low", "step"), list(itertools.product([-1, 0, 0.7], [0.1, 0.25, 3])))
def test_a_stepped_range_never_leaves_its_bounds(low, step):
    domain = Range(low=low, high=5, step=step)
    assert domain.nearest(-99) == low
    assert 5 - step < domain.nearest(99) <= 5
