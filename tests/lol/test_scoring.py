import pytest

from seedwise.trainables.lol.corpus import load_corpus
from seedwise.trainables.lol.params import LolParams
from seedwise.trainables.lol.parsing import (
    Parse,
    oracle_parse,
    parse,
    parser_scores,
    true_tags,
)
from seedwise.trainables.lol.scoring import Reply, detailed_scores, main_scores
from tests.lol.samples import pair

NEITHER = pair("and", True, True)


def tags(letters):
    return ["BIO".index(letter) for letter in letters]


def test_reference_tags_parse_back():
    assert true_tags(NEITHER) == tags("BIIIOBIIIIIO")
    texts = ("Is there any beer?", "Is the man wearing shoes?")
    assert parse(NEITHER.question, tags("BIIIOBIIIIIO")) == Parse("and", texts, (True, True))
    assert parse(NEITHER.question, tags("IIIIOIIIIIII")) == Parse("and", texts, (True, True))


@pytest.mark.parametrize("letters", ["OOOOOOOOO", "BIIBIIIIO", "BIOBIOBIO", "BIOOOOBIO"])
def test_no_span_and_missing_or_mixed_operators_are_failures(letters):
    assert parse("Is A and is B or is C?", tags(letters)) is None


def test_only_exact_spans_count():
    scores = parser_scores([NEITHER] * 2, [tags("BIIIOBIIIIIO"), tags("BIIIOBIIBIIO")])
    spans = {"precision": 3 / 5, "recall": 3 / 4, "f1": 2 / 3}
    by_count = {f"{name}_2": value for name, value in spans.items()}
    assert scores == spans | by_count | {"exact": 0.5, "right_count": 0.5, "failures": 0.5}


@pytest.fixture(scope="module")
def scored(small):
    return load_corpus(LolParams(**small)).scored["test"]


def answerer(scored):
    """Knows every plain question and answers composed ones blindly."""
    facts = {(row.image_id, row.question): row.consensus for row in scored.vqa}
    for rows in scored.composed.values():
        facts |= {(row.image_id, c.text): c.answer for row in rows for c in row.components}

    def reply(asked):
        answer = facts.get(asked, "yes" if " or " in asked[1] else "no")
        return Reply(answer, answer == "yes", "yes/no", (0, 0, 0, 1))

    return lambda asked: {one: reply(one) for one in asked}


def test_a_blind_model_scores_what_the_control_does(scored):
    ask = answerer(scored)
    scores = main_scores(scored.vqa, scored.composed, ask, closed_only=False)
    scores |= detailed_scores(scored.composed, ask, lambda rows: [None] * len(rows))
    assert scores["vqa"] == scores["yes_no"] == scores["number"] == scores["supplement/q"] == 1
    assert scores["supplement"] == 0.75 and scores["compose_ordered"] == 0.75
    assert scores["mean"] == pytest.approx((1 + scores["compose"] + 0.75) / 3)
    assert scores["compose_agreement"] == 1
    assert scores["compose/not_q1_rows"] == len(scored.composed["compose"]) / 10
    controls = [name.removesuffix("_blind") for name in scores if name.endswith("_blind")]
    assert len(controls) == 2 + 8 + 32 + 4 + 12
    for name in set(controls) - {"supplement/q"}:
        assert scores[name] == (1 if name.endswith("oracle") else scores[f"{name}_blind"]), name


def test_a_parser_is_scored_through_its_own_parses(scored):
    def contrary(rows):
        """Gives each formula's opposite, by De Morgan's laws."""
        other = {"and": "or", "or": "and", "not": "not"}
        parses = map(oracle_parse, rows)
        return [Parse(other[p.operator], p.texts, tuple(not n for n in p.negated)) for p in parses]

    scores = detailed_scores(scored.composed, answerer(scored), contrary)
    assert (scores["compose_parser"], scores["chain_5_parser"]) == (0, 0)


def test_closed_training_has_no_vqa_score_and_the_gates_are_scored(scored):
    sets = {"compose": [NEITHER], "supplement": []}
    scores = main_scores(scored.vqa[:1], sets, answerer(scored), closed_only=True)
    assert not scores.keys() & {"vqa", "number", "supplement"}
    assert (scores["type_accuracy"], scores["connective_accuracy"]) == (1, 5 / 8)
