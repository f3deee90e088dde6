"""The fast paths give the numbers of stock torch layers under autograd."""

import gc
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence

from benchmarks.training import twins
from seedwise.trainables import losses
from seedwise.trainables.layers import linear as fast
from seedwise.trainables.layers.lstm import Cells, Lstm
from seedwise.trainables.layers.packing import Packed
from seedwise.trainables.params import LossParams
from seedwise.trainables.vocabulary import pad

SEED = 4  # one whose Visual7W head does not start in its dead zone, where all gradients are zero
CASES = [
    *(("daquar_seq2seq", {"loss": loss}) for loss in ("ce", "fml", "fml_overlap", "grouping")),
    ("late_fusion", {"loss": "fml_overlap"}),
    ("fuml", {"dropout": 0}),
    *(("visual7w", {"loss": x}) for x in ("fume", "fume_overlap", "ce", "softmax", "grouping")),
]


def assert_same_loss_and_gradients(built_in, plain, batch):
    built_in.model.zero_grad()
    ours, theirs = built_in.loss(batch), plain.loss(batch)
    ours.backward()
    theirs.backward()
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    found = plain.in_own_layout({n: w.grad for n, w in built_in.model.named_parameters()})
    largest = max(w.grad.norm() for w in plain.parameters() if w.grad is not None)
    assert largest > 0
    for name, weight in plain.named_parameters():
        if weight.grad is None:
            assert found[name] is None
        else:
            allowed = 1e-4 * weight.grad.norm() + 1e-8 * largest
            assert (found[name].cpu() - weight.grad).norm() <= allowed, name


@pytest.fixture(autouse=True)
def on_cpu(request, monkeypatch):
    if "device" not in request.fixturenames:
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture(params=["stock", "onednn"])
def kernels(request, monkeypatch):
    monkeypatch.setattr(fast, "SMALLEST_PRODUCT", 1 if request.param == "onednn" else np.inf)


@pytest.mark.parametrize(("name", "params"), CASES)
def test_loss_gradients_and_updates(name, params, kernels):
    params = {"data": "shapes", "backbone": "pixels", "width": 24, "lr": 1e-3} | params
    built_in, plain = twins(name, params, seed=SEED)
    with built_in.seeded():
        first, *batches, last = built_in.batches()[:8]
    assert_same_loss_and_gradients(built_in, plain, first)
    plain.train_on(batches, plain.adam())
    for batch in batches:
        built_in.update(batch)
    assert built_in.loss(last).item() == pytest.approx(plain.loss(last).item(), rel=1e-4)
    assert built_in.scores("val")["val_accuracy"] == pytest.approx(plain.accuracy("val"), abs=0.011)


@pytest.mark.parametrize(("name", "params"), CASES)
def test_a_device_gives_the_numbers_of_plain_torch_on_the_cpu(name, params, device):
    built_in, plain = twins(
        name, {"data": "shapes", "backbone": "pixels", "width": 24} | params, SEED
    )
    assert built_in.weights[0].device.type == device
    assert_same_loss_and_gradients(built_in, plain, np.arange(32))


@pytest.mark.parametrize("loss", ["ce", "fml_overlap"])
def test_real_daquar_at_full_width(real_data, loss):
    data = real_data / "daquar"
    params = {"data": data, "features": data / "vgg16_fc7.npz", "loss": loss}
    assert_same_loss_and_gradients(*twins("daquar_seq2seq", params), np.arange(0, 6000, 190))


@pytest.mark.parametrize("loss", ["fume_overlap", "softmax"])
def test_real_visual7w_at_full_width(real_data, loss):
    params = {"data": real_data / "visual7w", "backbone": "pixels", "loss": loss}
    built_in, plain = twins("visual7w", params, seed=SEED)
    with torch.no_grad():  # fresh attention is nearly uniform, which would hide a fault in it
        for model in (built_in.model, plain):
            model.reader.score.weight *= 30
    assert_same_loss_and_gradients(built_in, plain, np.arange(0, 1900, 61))


@given(st.lists(st.lists(st.integers(1, 5), min_size=1, max_size=5), min_size=1, max_size=5))
def test_lstm_equals_torch_for_any_lengths(sequences):
    torch.manual_seed(0)
    ours, theirs = Lstm(3).double(), torch.nn.LSTM(3, 3, batch_first=True).double()
    theirs.weight_ih_l0.data, theirs.weight_hh_l0.data = ours.token_weight, ours.hidden_weight
    theirs.bias_ih_l0.data, theirs.bias_hh_l0.data = ours.biases
    table, state = (
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in [(6, 3), (2, len(sequences), 3)]
    )
    packed = Packed(pad(sequences), torch.device("cpu"))
    found = torch.stack(ours(packed, table[packed.distinct], state=tuple(state))[1])
    inputs = pack_padded_sequence(table[pad(sequences)], list(map(len, sequences)), True, False)
    expected = torch.cat(theirs(inputs, tuple(state[:, None]))[1])
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(x.square().sum(), [table, state]) for x in (found, expected))
    torch.testing.assert_close(*gradients)


def test_padding_does_not_count_in_the_token_mean():
    packed = Packed(pad([[1, 5], [1]]), torch.device("cpu"))
    assert packed.alike(np.array([[7, 8], [9, 0]])).tolist() == [7, 9, 8]
    logits = torch.tensor([[0.6, 0.3, 0.1]] * 2).log()
    both = losses.find("fml_overlap")(logits, torch.tensor([0, 2]), LossParams())
    assert both.mean().item() == pytest.approx(1.865315, abs=1e-5)


@pytest.mark.parametrize("name", ["daquar_seq2seq", "visual7w"])
def test_a_step_frees_its_buffers_at_once(name, monkeypatch):
    built_in, _ = twins(name, {"data": "shapes", "backbone": "pixels", "width": 8})
    alive, outputs = weakref.WeakSet(), Cells.outputs
    monkeypatch.setattr(Cells, "outputs", lambda self: alive.add(self) or outputs(self))
    gc.disable()
    try:
        loss = built_in.loss(np.arange(8))
        assert alive
        del loss
        assert not alive
    finally:
        gc.enable()
