import codecs
import itertools
import random
import re

import numpy as np
import pytest
import torch

from seedwise.errors import DataError
from seedwise.trainables.daquar import catalog, trainer, wordnet, wups
from seedwise.trainables.daquar.data import load
from seedwise.trainables.daquar.params import DaquarParams
from seedwise.trainables.daquar.questions import answer_items, question_words, read_questions
from seedwise.trainables.daquar.seq2seq import Seq2Seq
from seedwise.trainables.daquar.trainer import answer_scores
from seedwise.trainables.vocabulary import EOS, PAD, SPECIAL, Vocabulary

TRAIN = "qa.894.raw.train.txt"
GOOD = "what is on the desk in the image3 ?\nbook, tape_dispenser\nhow many in image4 ?\n2\n"
HEADER = "question,answer,image_id\n"


def text_of(folder, **params):
    return load(DaquarParams(data=folder, **{"backbone": "pixels"} | params))[0]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("what is on the desk in the image3 ?", "what is on the desk"),
        ("what is left of the image10 ?", "what is left of the image"),
        ("what is in th eimage999 ?", "what is in th eimage"),
        ("what is in the image7 behind it in the image7 ?", "what is in the image behind it"),
        ("What  is THIS?", "what is this"),
    ],
)
def test_an_image_number_never_becomes_a_token(raw, expected):
    assert question_words(raw) == tuple(expected.split())


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.replace("\n", " \n\n").encode(),
        GOOD.upper().rstrip().encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / TRAIN).write_bytes(saved)
    assert [q[:3] for q in read_questions(tmp_path / TRAIN)] == [
        (("what", "is", "on", "the", "desk"), ("book", "tape_dispenser"), "image3"),
        (("how", "many", "in", "image"), ("2",), "image4"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (TRAIN, GOOD + "what is in the image5 ?\n", "line 5: no answer line"),
        (TRAIN, GOOD.replace("book, tape_dispenser", ""), "line 1: no answer line"),
        (TRAIN, GOOD + "what is on the ta", "line 5: expected a question"),
        (TRAIN, GOOD + "in the image5 ?\nbook", "line 5: the question or its answer is empty"),
        (TRAIN, GOOD + "what " * 300 + "image5 ?\nbook", "line 5: the question or its answer has"),
        (TRAIN, GOOD.replace("2", "caf\xe9"), "line 4: this is not UTF-8"),
        (TRAIN, "", "line 1: there are no questions"),
        ("a.csv", "question;answer;image_id\n", "line 1: expected the header"),
        ("a.csv", HEADER + "what,a,image1\nwhat,a,b,image1\n", "line 3: expected 3 fields"),
        ("a.csv", HEADER + "what,a,17\n", "line 2: image_id is '17'"),
        ("a.csv", HEADER + 'what,"a, b', "line 2: unexpected end"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content.encode("latin-1"))
    with pytest.raises(DataError, match=re.escape(f"{name}, {message}")):
        read_questions(tmp_path / name)


def test_missing_files_are_named(daquar):
    (daquar / "nyu_depth_images/image2.png").unlink()
    with pytest.raises(DataError, match=f"{TRAIN}, line 11: image2 is missing"):
        text_of(daquar)
    (daquar / TRAIN).unlink()
    with pytest.raises(DataError, match=f"{TRAIN}: No such file.*seedwise data get daquar"):
        text_of(daquar)


def test_parsed_data_is_reused_until_a_file_changes(daquar):
    first = text_of(daquar)
    assert text_of(daquar) is first
    (daquar / TRAIN).write_text((daquar / TRAIN).read_text().replace("red", "tan"))
    assert "tan" in text_of(daquar).vocabulary.words


def test_a_folder_named_shapes_is_the_users_own(daquar, monkeypatch):
    monkeypatch.chdir(daquar.parent)
    assert DaquarParams(data="shapes").generated
    daquar.rename("shapes")
    assert not DaquarParams(data="shapes").generated


def test_text_cannot_pass_for_padding():
    assert PAD not in Vocabulary(["<pad>"]).encode(["<pad>", "unseen"])


def test_real_splits(real_data):
    def parts(**params):
        data = real_data / "daquar"
        return text_of(data, features=data / "vgg16_fc7.npz", **params).parts

    train, val, test = parts().values()
    assert (len(train) + len(val), len(test)) == (6795, 5673)
    assert [len(set(part.images)) for part in (train, val, test)] == [714, 80, 653]
    assert len({*train.images, *val.images, *test.images}) == 794 + 653
    train, val, test = parts(validation="test").values()
    assert (len(train), len(train.classes)) == (6795, 917)
    assert val.answers == test.answers
    assert answer_scores([("2",)] * 5673, test.answers)["accuracy"] == pytest.approx(
        0.0497, abs=1e-4
    )
    assert [len(p) for p in parts(split="resplit", validation="test").values()] == [
        9974,
        2494,
        2494,
    ]
    assert len(parts(split="reduced")["test"]) == 297


def test_decoding_skips_special_tokens_and_stops_after_eight():
    run = Seq2Seq({"data": "shapes", "backbone": "pixels", "width": 8}, 0)
    scores, calls = torch.zeros(len(run.vocabulary)), []
    scores[: len(SPECIAL) + 1] = torch.tensor([9, 9, -9, 9, 1])
    run.model.output.register_forward_hook(lambda _, x, y: calls.append(1) or y * 0 + scores)
    with run.evaluating():
        inputs = run.inputs(run.train, np.arange(3))
        assert run.predict(*inputs) == [(run.vocabulary.words[len(SPECIAL)],)] * 3
        assert len(calls) == 8
        scores[EOS] = 2
        assert run.predict(*inputs) == [()] * 3


@pytest.mark.parametrize(
    ("predicted", "truth", "expected"),
    [
        ("sofa", "couch", [0, 1, 1]),
        ("desk", "table", [0, 0.947368, 0.947368]),
        ("chair", "table", [0, 0.084211, 0.842105]),
        ("chair", "chair, table", [0, 0.084211, 0.842105]),
        ("chair", "table, table", [0, 0.084211**2, 0.842105**2]),
        ("2", "3", [0, 0.0875, 0.875]),
        ("wall_decoration", "picture", [0, 0, 0]),
        ("table, chair", "chair,table", [1, 1, 1]),
        ("", "table", [0, 0, 0]),
    ],
)
def test_accuracy_and_wups(predicted, truth, expected):
    if not wordnet.find_wordnet():
        pytest.skip(wordnet.MISSING)
    scores = answer_scores([answer_items(predicted)], [answer_items(truth)], with_wups=True)
    assert list(scores) == ["accuracy", "wups_0.9", "wups_0.0"]
    assert list(scores.values()) == pytest.approx(expected, abs=1e-5)


def test_word_similarity_is_exactly_that_of_nltk():
    if not (folder := wordnet.find_wordnet()):
        pytest.skip(wordnet.MISSING)
    similarity, reader = wups.wu_palmer(folder), wups.open_wordnet(folder)
    # A person and a body of water have two ways to the root; Einstein and Paris are instances.
    words = ["person", "adult", "water", "einstein", "paris", "chairs", "table", "2", "garbage_bin"]
    words += random.Random(0).sample(sorted(reader.all_lemma_names("n")), 40)
    for a, b in itertools.permutations(words, 2):
        senses = itertools.product(reader.synsets(a, "n"), reader.synsets(b, "n"))
        assert similarity(a, b) == max((x.wup_similarity(y) for x, y in senses), default=0), (a, b)


def test_without_wordnet_wups_is_left_out_and_a_note_says_so(monkeypatch):
    for module in (trainer, wordnet):
        monkeypatch.setattr(module, "find_wordnet", lambda: None)
    assert answer_scores([("sofa",)], [("couch",)], with_wups=True) == {"accuracy": 0}
    assert catalog.notes(DaquarParams(data="x")) == [wordnet.MISSING]


def test_results_that_are_not_comparable_say_so():
    notes = " ".join(catalog.notes(DaquarParams(data="x", split="resplit", validation="test")))
    assert "not comparable" in notes and "optimistic" in notes
