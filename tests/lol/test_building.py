import gzip
import json
import os
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedwise.errors import DataError
from seedwise.trainables.vqa2.builders import build_chains, build_compose
from seedwise.trainables.vqa2.composed import build_sets, read_set
from seedwise.trainables.vqa2.files import SPLITS
from seedwise.trainables.vqa2.formulas import SETS
from seedwise.trainables.vqa2.logic import Atom, blind_answer, compose
from seedwise.trainables.vqa2.negation import is_negated
from seedwise.trainables.vqa2.questions import load_answers, load_questions
from tests.lol.samples import BEER, SHOES, write, write_coco, write_questions


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "vqa"
    for split, image in (("train", 1), ("val", 2)):
        write_questions(folder, split, [(image, atom.text, atom.answer) for atom in (BEER, SHOES)])
        captions = ["A man and a dog.", "A man at a bar. \n"]
        write_coco(folder, split, {image: [1]}, {image: captions})
    return folder


def built(data, name, **options):
    build_sets(data, data / "out", **options)
    return list(read_set(data / "out", name, "train"))


def test_the_ten_compose_questions():
    rows = list(build_compose(1, [BEER, SHOES], Random(0), Counter()))[:10]
    assert " ".join(row.answer for row in rows) == "no yes no yes yes yes no no no yes"
    assert [row.single for row in rows] == [True] * 4 + [False] * 6
    assert rows[8].question == "Is there no beer and is the man not wearing shoes?"
    assert (rows[8].formula, rows[8].connectives) == ("not_q1_and_not_q2", (1, 0, 1, 0))
    assert rows[8].swapped().question == "Is the man not wearing shoes and is there no beer?"


def test_joining_tidies_careless_typing():
    parts = [(Atom("is  it hot??", "no"), False), (Atom("IS it TV", "yes"), False)]
    assert compose(1, "f", "or", parts).question == "Is it hot or is it TV?"


def test_the_twenty_supplement_questions(data):
    rows = built(data, "supplement")[:20]
    assert [row.question for row in rows[:5]] == [
        "Is the man wearing shoes and is there a bottle?",
        "Is the man wearing shoes and is there no bottle?",
        "Is the man wearing shoes and is there a wine glass?",
        "Is the man wearing shoes and does this seem like a man at a bar?",
        "Is the man wearing shoes and does this not seem like a man at a bar?",
    ]
    assert len({row.formula for row in rows}) == 20
    assert sum(row.single for row in rows) == 6
    assert sum(row.answer == blind_answer(row.operator) for row in rows) == 15


def test_glove_chooses_the_nearest_absent_category(data):
    glove = data / "glove.txt"
    glove.write_text("bottle 0 0\nwine 1 0\nglass 9 0\nskis 0 2\napple 3 3\nother x\n")
    assert built(data, "supplement", glove=glove)[2].components[1].text == "Are there skis?"
    write_coco(data, "train", {1: [1, 2, 5]}, {})
    assert built(data, "supplement", glove=glove)[2].components[1].text == "Is there an apple?"
    glove.write_text("bottle 0 0\n")
    with pytest.raises(DataError, match="no vector for apple"):
        build_sets(data, data / "out", glove=glove)


def test_without_captions_it_builds_the_rest_and_says_so(data):
    (data / "annotations/captions_train2014.json").unlink()
    summary = build_sets(data, data / "out")
    assert len(list(read_set(data / "out", "supplement", "train"))) == 2 * 12
    assert sum("captions_train2014.json" in note for note in summary.notes) == 1


def test_every_skipped_question_is_counted_with_its_reason(data):
    questions = [
        ("Is it red?", "yes"),
        ("Is it  RED?", "yes"),
        ("Is it old?", "yes"),
        ("Is it old?", "no"),
        ("What is it?", "cat"),
        ("Is it big?", ["yes"] * 9 + ["no"]),
        ("Is red?", "yes"),
        ("Any cats here?", "yes"),
        ("Is it black/white and/or grey?", "no"),
        ("Is it what he can’t see?", "no"),
    ]
    write_questions(data, "train", [(1, *row) for row in questions])
    atoms, composed, *_ = build_sets(data, data / "out").sets
    assert atoms.rows == 1
    assert atoms.skipped == {
        "questions that repeat another on the image": 1,
        "questions asked again with the opposite answer": 2,
        "questions that are not yes/no": 1,
        "questions whose annotators disagree": 1,
        "questions of fewer than three words": 1,
        "questions that do not start with an auxiliary": 1,
        "questions that already have a connective": 2,
    }
    assert (composed.rows, sum(composed.skipped.values())) == (0, 1)


def test_chains_leave_the_blind_control_at_chance():
    rng = Random(0)
    rows = [row for _ in range(400) for row in build_chains(1, [BEER, SHOES], rng, Counter())]
    for length in (2, 3, 4, 5):
        right = [r.answer == blind_answer(r.operator) for r in rows if len(r.components) == length]
        assert len(right) == 400 and 170 < sum(right) < 230


def check_against_source(data, out):
    """Recomputes each answer from the source's own annotations, using none of the builder."""
    seen, count = {}, 0
    for split in SPLITS:
        facts = {(q.image_id, q.question): q.answers[0] for q in load_questions(data, split)}
        images = {image for image, _ in facts}
        for name in SETS:
            for line in (out / f"{name}-{split}.jsonl").read_text("utf-8").splitlines():
                row, terms = json.loads(line), []
                assert row["image_id"] in images
                assert seen.setdefault(row["image_id"], split) == split
                for place, part in enumerate(row["components"]):
                    if name == "supplement" and place == 1:
                        truth = not row["formula"].endswith("anto")
                    else:
                        truth = facts[row["image_id"], part["text"]] == "yes"
                    terms.append(f"{'not ' * part['negated']}{truth}")
                    assert is_negated(row["question"][slice(*part["span"])]) == part["negated"]
                assert (row["answer"] == "yes") == eval(f" {row['operator']} ".join(terms))
                count += 1
    return count


TEXTS = ["Is there a dog?", "Is it raining?", "Does the man look happy?", "Are the cups full?"]
IMAGE = st.dictionaries(st.sampled_from(TEXTS), st.sampled_from(["yes", "no"]), min_size=1)


@given(st.lists(IMAGE, min_size=2, max_size=5), st.integers(0, 99))
def test_answers_are_truth_values_and_no_image_crosses_a_split(tmp_path_factory, images, seed):
    data = tmp_path_factory.mktemp("vqa")
    for start, split in enumerate(SPLITS):
        own = range(start, len(images), 2)
        write_questions(data, split, [(i, *asked) for i in own for asked in images[i].items()])
        write_coco(data, split, {i: [1, 5] for i in own}, {i: ["A bar."] for i in own})
    build_sets(data, data / "out", seed)
    expected = sum(20 * len(one) + (10 * len(one) + 4) * (len(one) > 1) for one in images)
    assert check_against_source(data, data / "out") == expected


@pytest.mark.parametrize(("name", "least"), [("vqa2", 8_000), ("vqa2-text", 140_000)])
def test_real_questions(real_data, tmp_path, name, least):
    summary = build_sets(real_data / name, tmp_path)
    assert check_against_source(real_data / name, tmp_path) > least
    blind = {one.name: one.image_blind for one in summary.sets if one.split == "train"}
    assert blind["supplement"] == 0.75 and 0.66 < blind["compose"] < 0.74


def test_the_command_gives_the_same_bytes_in_every_process(scenes, tmp_path):
    def run(hash_seed, seed):
        out = tmp_path / f"{hash_seed}-{seed}"
        command = ["-m", "seedwise", "data", "compose", scenes, "--out", out, "--seed", seed]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        printed = subprocess.check_output([sys.executable, *command], env=environment, text=True)
        assert "supplement-train: " in printed and "questions that are not yes/no" in printed
        return {path.name: path.read_bytes() for path in out.glob("*.jsonl")}

    first = run("1", "0")
    assert len(first) == 6 and first == run("2", "0") != run("1", "1")


def test_gzip_a_byte_order_mark_and_another_order_change_nothing(data):
    expected = built(data, "supplement")
    for path in [*data.glob("v2_*.json"), *data.glob("annotations/*.json")]:
        content = {key: rows[::-1] for key, rows in json.loads(path.read_text()).items()}
        path.with_suffix(".json.gz").write_bytes(
            gzip.compress(json.dumps(content).encode("utf-8-sig"))
        )
        path.unlink()
    assert built(data, "supplement") == expected


def test_answer_list(data):
    write_questions(data, "train", [(1, "What?", answer) for answer in ("cat", "cat", "dog")])
    train = load_questions(data, "train")
    assert load_answers(data, train, min_count=2) == ["cat", "yes", "no"]
    write(data, "answers", "train", ["no", "2"])
    assert load_answers(data, train, min_count=2) == ["no", "2", "yes"]


QUESTION = {"question_id": 0, "image_id": 2, "question": "Is it?"}


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("questions", {"questions": [{"question_id": 0}]}, r"image_id.*questions\[0\]"),
        ("questions", {"questions": [QUESTION] * 2}, "question 0 twice"),
        (
            "questions",
            {"questions": [QUESTION | {"question_id": 7}]},
            "no annotation for question 7",
        ),
        ("annotations", [], "val2014_annotations.json: Expected `object`"),
        (
            "instances",
            {"annotations": [{"image_id": 2, "category_id": 3}], "categories": []},
            "has category 3",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_output(data, kind, content, message):
    before = built(data, "compose")
    write(data, kind, "val", content)
    with pytest.raises(DataError, match=message):
        build_sets(data, data / "out")
    assert list(read_set(data / "out", "compose", "train")) == before


def test_missing_damaged_and_overlapping_splits_are_refused(data):
    write_questions(data, "val", [(1, "Is it red?", "yes")])
    with pytest.raises(DataError, match="both train and val"):
        build_sets(data, data / "out")
    path = data / "v2_mscoco_val2014_annotations.json"
    whole = gzip.compress(path.read_bytes())
    path.unlink()
    with pytest.raises(DataError, match="seedwise data get vqa2"):
        build_sets(data, data / "out")
    path.with_suffix(".json.gz").write_bytes(whole[:-20])
    with pytest.raises(DataError, match="damaged gzip"):
        build_sets(data, data / "out")
    with pytest.raises(DataError, match="not a finished folder"):
        next(read_set(data / "out", "compose", "train"))
