import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from seedwise.trainables import losses
from seedwise.trainables.fuzzy import memberships as fuzzy
from seedwise.trainables.fuzzy.fusion import conflict, fuml_loss, fuse
from seedwise.trainables.fuzzy.losses import ccl, fml, grouped_necessity, target_overlap
from seedwise.trainables.fuzzy.overlaps import OVERLAPS, dual_grouping
from seedwise.trainables.params import OVERLAP_NAMES, LossParams

T = torch.tensor
M = T([[0.6, 0.3, 0.1]])
TRUE_OVERLAPS = [name for name in OVERLAPS if name != "cosine"]
# Below a thousandth, the clamps that keep gradients finite start to bend the functions.
units = st.sampled_from([0.0, 1.0]) | st.floats(1e-3, 1 - 1e-3)
rows = st.lists(units, min_size=2, max_size=6)


def near(actual, expected, tolerance=1e-5):
    expected = expected if isinstance(expected, list) else [expected]
    assert actual.flatten().tolist() == pytest.approx(expected, abs=tolerance)


def overlap(name, x, y):
    return OVERLAPS[name](T(x, dtype=torch.float64), T(y, dtype=torch.float64)).item()


def loss(name, logits, target, **params):
    return losses.find(name)(logits, T([target]), LossParams(loss=name, **params))


# fmt: off
MEASURES = [
    ([.6, .3, .1], 0, [.7, .4, .4], [.65, .35, .25], [.65, .35, .25], .893138, 1.149248, .880099),
    ([.6, .3, .1], 2, [.7, .4, .4], [.65, .35, .25], [.75, .6, .25], .893138, 3.688879, 1.403100),
    ([.4, .4, .2], 0, [.6, .6, .6], [.5, .5, .4], [.5, .5, .4], .990317, 1.897120, 1.066377),
    ([0., 0., 0.], 0, [1, 1, 1], [.5, .5, .5], [.5, .5, .5], 1, 2.079442, 1.098612),
    ([1., 0., 0.], 0, [1, 0, 0], [1, 0, 0], [1, 0, 0], 0, 0, .551445),
]
# fmt: on


@pytest.mark.parametrize(("m", "y", "e", "c", "r", "u", "ccl_loss", "fml_loss"), MEASURES)
def test_measures_and_losses(m, y, e, c, r, u, ccl_loss, fml_loss):
    m, y = T([m]), T([y])
    near(fuzzy.necessity(m), e)
    near(fuzzy.credibility(m), c)
    near(fuzzy.training_credibility(m, y), r)
    near(fuzzy.uncertainty(m), u)
    near(ccl(m, y), ccl_loss)
    near(fml(m, y), fml_loss)


@pytest.mark.parametrize(
    ("name", "values", "dual"),
    [
        ("cosine", [0.455554, 0.447214, 0.707107], None),
        ("cosine_normalized", [0.644251, 0.632456, 1], 0.218581),
        ("geometric", [0.648074, 0.707107, 1], 0.206275),
        ("harmonic", [0.646154, 0.666667, 1], 0.2125),
        ("product", [0.42, 0.5, 1], 0.37),
        ("min", [0.6, 0.5, 1], 0.3),
    ],
)
def test_overlap_values(name, values, dual):
    near(OVERLAPS[name](T([0.6, 1, 1]), T([0.7, 0.5, 1])), values)
    if dual is None:
        with pytest.raises(ValueError, match="cosine_normalized"):
            dual_grouping(name, T(0.3), T(0.1))
    else:
        near(dual_grouping(name, T(0.3), T(0.1)), dual)


def test_parameters_offer_every_overlap():
    assert tuple(OVERLAPS) == OVERLAP_NAMES


def test_membership_values():
    near(fuzzy.relu_norm(T([3.0, -4, 1])), [0.664546, 0, 0.221515])
    near(fuzzy.relu_norm(T([3.0, -4, 1]), p=2), [0.588348, 0, 0.196116])
    near(fuzzy.relu_orthonormal(T([3.0, 4]), T([[0.0, 1], [-1, 0]])), [0.8, 0])
    near(fuzzy.softmax(M.log(), 2), [0.472734, 0.334273, 0.192993])
    near(target_overlap(fuzzy.softmax(M.log(), 2), T([0]), "cosine"), 0.385441)


@pytest.mark.parametrize(
    ("name", "target", "params", "expected"),
    [
        ("ce", 0, {}, 0.510826),
        ("fml_overlap", 0, {"lambda_fml": 0}, 0.544446),
        ("fml_overlap", 0, {}, 1.424545),
        ("fml_overlap", 2, {}, 2.306085),
        ("fml_overlap", 0, {"lambda_agg": 0}, 0.880099),
        ("fml_overlap", 0, {"temperature": 2}, 0.880099 + 1 - 0.385441),
        ("fml", 0, {"temperature": 2, "lambda_fml": 2}, 2 * 0.880099),
        ("grouping", 0, {}, 0.487025),
        ("grouping", 0, {"grouping": "max"}, 0.439668),
        ("grouping", 0, {"overlap": "product"}, 0.972861),
    ],
)
def test_token_losses(name, target, params, expected):
    near(loss(name, M.log(), target, **params), expected)


@pytest.mark.parametrize(
    ("params", "expected"),
    [({"lambda_agg": 0}, [-0.2291, 0.1949, 0.0342]), ({"lambda_fml": 0}, [-0.1547, 0.1367, 0.018])],
)
def test_token_gradients(params, expected):
    logits = M.log().requires_grad_()
    loss("fml_overlap", logits, 0, **params).backward()
    near(logits.grad, expected, 1e-4)


def test_fusion_values():
    views = T([[[0.6, 0.3, 0.1]], [[0.2, 0.7, 0.1]], [[0.9, 0, 0.1]]])
    two, three = fuse(views[:2]), fuse(views)
    near(two.uncertainties, [0.893138, 0.781495])
    near(two.conflicts, [0.317813, 0.317813])
    near(two.weights, [0.480969, 0.519031])
    near(two.memberships, [0.392388, 0.507612, 0.1])
    near(fuzzy.uncertainty(two.memberships), 0.952464)
    near(fuml_loss(views[:2], T([0])), 6.587468)
    near(three.conflicts, [0.211145, 0.516142, 0.409474])
    near(three.weights, [0.300718, 0.307231, 0.392050])
    near(fuml_loss(views, T([0])), 5.950765)
    near(conflict(T([[[0.0, 0]], [[0.5, 0.1]]])), [1, 1])


@pytest.mark.parametrize("name", TRUE_OVERLAPS)
@given(x=units, y=units, z=units)
def test_overlap_axioms(name, x, y, z):
    value = overlap(name, x, y)
    assert value == pytest.approx(overlap(name, y, x), abs=1e-12)
    assert (value == 0) == (x * y == 0)
    assert (value > 1 - 1e-12) == (x * y == 1)
    assert overlap(name, x, max(y, z)) >= value - 1e-12
    assert abs(overlap(name, x, abs(y - 1e-8)) - value) < 2e-4  # continuous, at worst like √


@given(y=units)
def test_contractions_and_expansions(y):
    assert all(overlap(name, 1, y) <= y for name in ("cosine", "product", "min"))
    assert all(overlap(name, 1, y) >= y - 1e-12 for name in TRUE_OVERLAPS)


@pytest.mark.parametrize("name", OVERLAPS)
def test_overlap_gradients_are_finite_at_the_corners(name):
    x, y = T([0.0, 0, 1, 1], requires_grad=True), T([0.0, 1, 0, 1], requires_grad=True)
    value = OVERLAPS[name](x, y)
    value.sum().backward()
    assert value[:3].tolist() == [0, 0, 0]
    assert torch.cat([x.grad, y.grad]).isfinite().all()


@pytest.mark.parametrize("name", losses.NAMES)
@given(
    logits=st.lists(st.sampled_from([-1e4, -90.0, -20.0, 0.0, 20.0, 1e4]), min_size=2, max_size=4),
    kind=st.sampled_from(OVERLAP_NAMES),
)
def test_losses_and_gradients_are_finite_at_the_edges(name, logits, kind):
    logits = T([logits], requires_grad=True)
    value = loss(name, logits, 0, overlap=kind)
    value.backward()
    assert value.isfinite() and logits.grad.isfinite().all()


@given(st.lists(st.sampled_from([-1.0, 0.0, 1e-20, 5.0]), min_size=6, max_size=6))
def test_fuml_gradients_are_finite_at_the_edges(values):
    activations = T(values, requires_grad=True)
    fuml_loss(fuzzy.relu_norm(activations.view(2, 1, 3)), T([0])).backward()
    assert activations.grad.isfinite().all()


@given(m=rows)
def test_measures_lie_in_the_unit_interval_and_agree(m):
    m = T([m], dtype=torch.float64)
    c, best = fuzzy.credibility(m), m.argmax(1)
    r = fuzzy.training_credibility(m, T([0]))
    for value in (fuzzy.necessity(m), c, r, fuzzy.uncertainty(m)):
        assert value.min() >= 0 and value.max() <= 1 + 1e-12
    assert c[0, best] >= c.max() - 1e-12
    assert torch.allclose(fuzzy.training_credibility(m, best), c)
    assert fml(m, T([0])) >= math.log(1 + (m.shape[1] - 1) / math.e) - 1e-12
    if m.shape[1] == 2:
        assert torch.allclose(r, c) and c.sum() == pytest.approx(1)


@given(st.lists(st.floats(-5, 5), min_size=2, max_size=6))
def test_grouped_necessity_lies_between_possibility_and_necessity(logits):
    m, target = T([logits], dtype=torch.float64).softmax(1), T([0])
    possible, necessary = fuzzy.target_measures(m, target)
    assert possible - 1e-9 <= grouped_necessity(m, target, "prob_sum") <= necessary + 1e-9


def test_memberships_have_32_bits_under_mixed_precision():
    a = T([[3.0, 4]], dtype=torch.bfloat16)
    with torch.autocast("cpu"):
        found = fuzzy.softmax(a), fuzzy.relu_norm(a), fuzzy.relu_orthonormal(a, torch.eye(2))
    assert {m.dtype for m in found} == {torch.float32}
