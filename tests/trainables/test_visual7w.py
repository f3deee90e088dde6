import json
import re

import numpy as np
import pytest
import torch

from seedwise.errors import DataError, UsageError
from seedwise.trainables.fuzzy.memberships import credibility
from seedwise.trainables.visual7w import losses
from seedwise.trainables.visual7w.data import load
from seedwise.trainables.visual7w.metrics import choice_scores, tie_duplicates
from seedwise.trainables.visual7w.params import QUESTION_FILE, Visual7WParams
from seedwise.trainables.visual7w.questions import encode_candidates, encode_prompts
from seedwise.trainables.visual7w.trainer import Visual7W, candidate_scores
from seedwise.trainables.vocabulary import BOS, EOS, PAD, UNK, Vocabulary

SMALL = {"data": "shapes", "backbone": "pixels", "width": 32}
STREAMS = torch.tensor([[[0.3, 0.8]], [[0.9, 0.2]]])  # the image's, then the text's


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (0, [0.585, 0.688632, 0.961893, 0.791589, 0.887779]),
        (1, [0.785, 0.788632, 1.177256, 1.021589, 1.139315]),
    ],
)
def test_row_losses(target, expected):
    def value(loss, **params):
        return loss(STREAMS, torch.tensor([target]), Visual7WParams(data="x", **params)).item()

    mse, fume = value(losses.fume, lambda_ce=0), value(losses.fume)
    ce = value(losses.fume, lambda_ce=1) - mse
    fuzzy = value(losses.fume_overlap, lambda_fuzzy=1) - fume
    assert [mse, ce, fuzzy, fume, value(losses.fume_overlap)] == pytest.approx(expected, abs=1e-5)


def test_candidate_score():
    assert candidate_scores(*credibility(STREAMS)).item() == pytest.approx(0.522864, abs=1e-5)


def test_ties_and_nan_are_wrong():
    scores = np.array(
        [[1, 1, 1, 1], [2, 2, 0, 0], [np.nan, 0, 0, 0], [2, np.nan, 0, 0], [2, 1, 1, 0]]
    )
    assert choice_scores(scores, np.zeros(5, int), np.array([0, 0, 0, 3, 3])) == {
        "accuracy": 0.2,
        "ties": 0.4,
        "what_accuracy": 0,
        "what_questions": 3,
        "who_accuracy": 0.5,
        "who_questions": 2,
    }


def test_rounding_cannot_separate_equal_candidates():
    candidates = np.array([[[UNK, PAD], [5, 6], [UNK, PAD], [5, PAD]]])
    assert tie_duplicates(np.array([[3, 2, 3.0000001, 1]]), candidates).tolist() == [[3, 2, 3, 1]]


@pytest.mark.parametrize("loss", ["ce", "fume", "softmax"])
def test_a_constant_model_scores_zero(loss):
    run = Visual7W(SMALL | {"loss": loss}, 0)
    run.model.text_stream.weight.data.zero_()
    scores = run.test()
    assert (scores["test_accuracy"], scores["test_ties"]) == (0, 1)


@pytest.mark.parametrize("loss", ["ce", "fume", "softmax"])
def test_untrained_models_are_no_better_than_chance(loss):
    accuracy = [Visual7W(SMALL | {"loss": loss}, seed).test()["test_accuracy"] for seed in range(8)]
    assert np.mean(accuracy) < 0.29


def test_the_dead_zone_is_reported_and_has_no_gradient():
    run = Visual7W(SMALL | {"loss": "fume_overlap"}, 0)
    run.model.rotation.copy_(torch.eye(2))
    run.model.head[2].weight.data.abs_().neg_()
    scores = run.scores("val")
    assert (scores["val_dead_zone"], scores["val_ties"], scores["val_accuracy"]) == (1, 1, 0)
    run.loss(np.arange(32)).backward()
    assert not any(weight.grad.any() for weight in run.weights)
    run.model.head[2].weight.data.neg_()
    assert run.scores("val")["val_dead_zone"] == 0


def test_text_is_cleaned_and_cut():
    vocabulary = Vocabulary(["a", "a", "bus", "bus", "van"], min_count=2)
    a, bus = vocabulary.encode(["a", "bus"])
    assert encode_prompts(["A " * 20 + "bus?"], vocabulary).tolist() == [[UNK, BOS, *[a] * 15, EOS]]
    assert encode_candidates([["“A” bus.", "A van!", "?", "bus " * 9]], vocabulary).tolist() == [
        [[a, bus, PAD, PAD, PAD], [a, UNK, PAD, PAD, PAD], [UNK, PAD, PAD, PAD, PAD], [bus] * 5]
    ]


def test_the_right_answer_has_no_favourite_place_and_data_is_memory_mapped():
    data = load(Visual7WParams(**SMALL))
    assert all(80 < count < 120 for count in np.bincount(data.parts["train"].right, minlength=4))
    for array in (data.features.maps, data.features.vectors, *vars(data.parts["train"]).values()):
        assert isinstance(array, np.memmap)


def edited(change):
    def edit(text):
        content = json.loads(text)
        change(content["images"])
        return json.dumps(content)

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:5000], r"line \d+, column \d+: the JSON is damaged or cut short"),
        (lambda text: "[]", "at the top"),
        (edited(lambda x: x[3]["qa_pairs"][1].pop("answer")), r"images\[3\].qa_pairs\[1\].answer"),
        (edited(lambda x: x[0]["qa_pairs"][0]["multiple_choices"].pop()), "at least 3 items"),
        (edited(lambda x: x[0]["qa_pairs"][0].update(type="which")), "no question type 'which'"),
        (edited(lambda x: [y.update(split="train") for y in x]), "'val' has no questions"),
    ],
)
def test_a_damaged_file_is_named(visual7w, damage, message):
    file = visual7w / QUESTION_FILE
    file.write_text(damage(file.read_text()))
    with pytest.raises(DataError, match=f"{re.escape(str(file))}.*{message}"):
        load(Visual7WParams(data=visual7w, backbone="pixels"))


def test_a_missing_or_damaged_image_is_named(visual7w):
    image, params = visual7w / "images/v7w_77.jpg", Visual7WParams(data=visual7w, backbone="pixels")
    image.write_bytes(image.read_bytes()[:700])
    with pytest.raises(DataError, match=r"v7w_77\.jpg: cannot read this image"):
        load(params)
    image.unlink()
    with pytest.raises(DataError, match=r"v7w_77\.jpg is missing"):
        load(params)


def test_a_ready_file_in_any_order_equals_computed_features(tmp_path):
    computed = Visual7W(SMALL, 0)
    ids = [f"v7w_{number}" for number in range(300, 0, -1)]
    arrays = {"fc7": computed.vectors[::-1] * 4, "maps": computed.maps[::-1]}
    np.savez_compressed(tmp_path / "ready.npz", ids=ids, **arrays)
    ready = Visual7W(SMALL | {"features": tmp_path / "ready.npz"}, 0)
    assert ready.loss(np.arange(64)).item() == pytest.approx(computed.loss(np.arange(64)).item())


def test_asking_picks_the_choice_that_evaluation_scored(pristine):
    run = Visual7W(SMALL | {"loss": "softmax", "lr": 0.005}, 0)
    for _ in range(3):
        run.step()
    pictures = json.loads((pristine / "visual7w" / QUESTION_FILE).read_text())["images"]
    right = [
        run.ask(image, q["question"], [*q["multiple_choices"], q["answer"]]) == q["answer"]
        for picture in pictures[250:]
        for image in [pristine / "visual7w/images" / picture["filename"]]
        for q in picture["qa_pairs"]
    ]
    assert np.mean(right) == run.test()["test_accuracy"] > 0.4
    with pytest.raises(UsageError, match="--choice"):
        run.ask(pristine, "What color is left?")
