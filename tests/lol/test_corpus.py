from collections import Counter

import pytest

from seedwise.errors import DataError
from seedwise.trainables.lol.corpus import load_corpus
from seedwise.trainables.lol.params import LolParams
from seedwise.trainables.vqa2.composed import build_sets
from seedwise.trainables.vqa2.scenes import write_scenes


def mix(small, **given):
    params = LolParams(**small, **given)
    return load_corpus(params).training_mix(params)


def source(row):
    if hasattr(row, "formula"):
        return "compose" if "q1" in row.formula or "q2" in row.formula else "supplement"
    return "yes_no" if row.answer_type == "yes/no" else "open"


@pytest.mark.parametrize(
    ("train_on", "rows", "expected"),
    [
        ("vqa", "share", {"yes_no": 96}),
        ("vqa+compose", "share", {"yes_no": 48, "compose": 48}),
        ("vqa+compose+supplement", "share", {"yes_no": 32, "compose": 32, "supplement": 32}),
        ("vqa+compose+supplement", 10, {"yes_no": 96, "compose": 10, "supplement": 10}),
        ("yes_no+compose", "match", {"yes_no": 96, "compose": 96}),
    ],
)
def test_the_mixes_of_the_experiments(small, train_on, rows, expected):
    counts = Counter(map(source, mix(small, train_on=train_on, composed_rows=rows)))
    others = len(mix(small, train_on="vqa")) - 96
    assert counts.pop("open", 0) == (others if train_on.startswith("vqa") else 0)
    assert counts == expected


def test_samples_are_nested_without_replacement_and_follow_their_seed(small):
    few, many = mix(small, composed_rows=10), mix(small, composed_rows=300)
    assert set(few) < set(many) and len(set(map(id, many))) == len(many)
    assert set(few) != set(mix(small, composed_rows=10, sample_seed=1))


def test_single_only(small):
    rows = mix(small, train_on="yes_no+compose+supplement", single_only=True)
    assert {getattr(row, "single", "plain") for row in rows} == {True, "plain"}


def test_too_few_rows_is_an_error_and_not_a_smaller_sample(small):
    with pytest.raises(DataError, match=r"takes 961 rows of compose, but .* yields 960"):
        mix(small, composed_rows=961)


def images(scored):
    return {row.image_id for rows in (scored.vqa, *scored.composed.values()) for row in rows}


def test_training_choosing_and_testing_share_no_image(small):
    val, test = map(images, load_corpus(LolParams(**small)).scored.values())
    assert val and test and sorted([*val, *test]) == list(range(24, 32))
    assert {row.image_id for row in mix(small)} == set(range(24))


def test_the_scored_rows_can_be_limited(small, tmp_path):
    limited = load_corpus(LolParams(**small, eval_rows=55)).scored["val"].composed["compose"]
    assert len(limited) == 40 and len({row.image_id for row in limited}) == 1
    listed = tmp_path / "ids.txt"
    listed.write_text("\r\n".join(map(str, range(25, 40))))
    val, test = map(images, load_corpus(LolParams(**small, eval_images=listed)).scored.values())
    assert val | test == set(range(25, 32))
    listed.write_text("image_id\n25\n")
    with pytest.raises(DataError, match="'image_id' is not an image id"):
        _ = load_corpus(LolParams(**small, eval_images=listed)).scored


def test_sets_built_from_other_data_are_refused(small, tmp_path):
    write_scenes(tmp_path, train=30, val=2)
    build_sets(tmp_path, tmp_path / "sets")
    with pytest.raises(DataError, match="image 24, which is not in the train split"):
        mix(small, composed=tmp_path / "sets")
