import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedwise.trainables.vqa2 import lexicon
from seedwise.trainables.vqa2.negation import is_negated, negate, restore

# Taking out the word in capitals gives the question to negate.
INSERTED = [
    # The reference cases.
    "Is this NOT an area near the city?",
    "Are all the men NOT wearing ties?",
    "Does this NOT look like a kitchen?",
    "Is the cat NOT on a bed?",
    "Is the building NOT tall?",
    # Amounts after "there".
    "Is there NO beer?",
    "Is there NOT a lot of snow?",
    "Are there NOT a few clouds?",
    "Are there NOT several kinds of fruit?",
    "Are there NOT 3 dogs?",
    "Could there NOT be a storm?",
    # A plain verb after "do" or a modal.
    "Do the zebras NOT face each other?",
    "Would a vegetarian NOT eat these?",
    "Does the stop sign NOT have a sticker?",
    "Does the skier NOT notice the plane?",
    "Does a person who lives here NOT like to read?",
    "Do these people NOT observe dia de los muertos?",
    "Is the man NOT appear to be over thirty years old?",
    # Participles.
    "Was this photo NOT taken in a zoo?",
    "Has the grass NOT been mowed recently?",
    "Is the parked car NOT red?",
    "Is this NOT being played at night?",
    # An adjective or a noun phrase before a preposition.
    "Is the street NOT wet with rain?",
    "Is the girl NOT older than the man?",
    "Are the horses NOT the same size?",
    "Are the lights NOT all the same?",
    "Is the shirt NOT one solid color?",
    "Is the man NOT of normal weight?",
    "Are those NOT glass buttons?",
    "Is this NOT airline food?",
    "Is the coffee NOT straight black?",
    "Is the room NOT very clean?",
    # A preposition or a word in -ing inside the subject.
    "Is the man on the right NOT wearing sandals?",
    "Are the lights on the train NOT on?",
    "Are the people in the picture NOT women?",
    "Is the traffic light NOT on?",
    "Is the wooden cutting board NOT clean?",
    "Is NOT one of the players wearing green?",
]
REPLACED = [
    ("Is there a chair?", "Is there no chair?"),
    ("Are there any trees?", "Are there no trees?"),
    ("Is there  a train??", "Is there no train?"),
    ("Is anyone wearing a hat?", "Is no one wearing a hat?"),
    ("Is a woman riding the horse?", "Is no woman riding the horse?"),
    ("Has any pizza been eaten?", "Has no pizza been eaten?"),
    ("Are some of the flowers red?", "Are not any of the flowers red?"),
]


@pytest.mark.parametrize("marked", INSERTED)
def test_negation_goes_between_subject_and_predicate(marked):
    expected = re.sub(r"\bNOT?\b", lambda word: word[0].lower(), marked)
    assert negate(re.sub(r"\bNOT? ", "", marked)) == expected


@pytest.mark.parametrize(("question", "expected"), REPLACED)
def test_an_indefinite_word_is_itself_negated(question, expected):
    assert negate(question) == expected


def test_restoring():
    assert restore("Is the man not wearing shoes?") == "Is the man wearing shoes?"
    assert restore("Is there no chair?") == "Is there any chair?"
    assert restore("Is no one wearing a hat?") == "Is anyone wearing a hat?"
    assert not is_negated("Is there a notebook in the snow?")


KNOWN = sorted(set().union(*(v for v in vars(lexicon).values() if isinstance(v, frozenset))))
WORDS = st.sampled_from(KNOWN) | st.sampled_from(["there", "any", "a", "of", "cat", '"', "3"])


@given(st.sampled_from(sorted(lexicon.AUXILIARIES)), st.lists(WORDS, min_size=2, max_size=7))
def test_any_question_gets_exactly_one_negation(auxiliary, words):
    negated = negate(" ".join([auxiliary, *words]) + "?")
    assert len(re.findall(r"\bnot?\b", negated)) == 1
    assert negated.startswith(auxiliary) and negated.count("?") == 1
    assert not is_negated(restore(negated))
