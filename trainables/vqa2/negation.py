"""Negates a yes/no question by adding one "no" or "not", with word lists and no tagger.

The word goes between subject and predicate. An indefinite subject is negated itself, since
"Is anyone not smiling?" is not the opposite of "Is anyone smiling?".
"""

import re
from collections.abc import Callable
from functools import lru_cache

from seedwise.trainables.vqa2 import lexicon as lex

Rule = Callable[[list[str], int], bool]

_INDEFINITE_SUBJECTS = {
    **dict.fromkeys(("anyone", "anybody", "someone", "somebody"), "no one"),
    **dict.fromkeys(("anything", "something"), "not anything"),
    **dict.fromkeys(("a", "an", "any", "some"), "no"),
}


def words_of(question: str) -> list[str]:
    return question.replace("?", "").split()


@lru_cache(maxsize=1 << 12)
def negate(question: str) -> str:
    """`question` starts with an auxiliary and has at least three words."""
    words = words_of(question)
    position, replaced, negation = _edit([word.lower().strip('",.') for word in words])
    words[position : position + replaced] = [negation]
    return " ".join(words) + "?"


def restore(negated: str) -> str:
    """A question that means what `negated` did before `negate`, if not always in its words."""
    text = re.sub(r"^(\S+) no one\b", r"\1 anyone", negated, flags=re.IGNORECASE)
    text = re.sub(r"\bno\b", "any", text, flags=re.IGNORECASE)
    return re.sub(r"\s*\bnot\b", "", text, flags=re.IGNORECASE)


def is_negated(question: str) -> bool:
    return bool(re.search(r"\bnot?\b", question, flags=re.IGNORECASE))


def _edit(words: list[str]) -> tuple[int, int, str]:
    """Where the negation goes, how many words it replaces, and its text."""
    subject, following = words[1], words[2]
    if subject == "there":
        if following in ("a", "an", "any", "some") and not _is_quantity(words, 3):
            return 2, 1, "no"
        takes_not = (
            following in lex.AMOUNTS | lex.ARTICLES
            or following[:1].isdigit()
            or following.startswith(("some", "any"))
        )
        return 2, 0, "not" if takes_not else "no"
    if subject in ("any", "some") and following in ("of", "one"):
        return 1, 1, "not any"
    if subject == "either" or (subject, following) == ("one", "of"):
        return 1, 0, "not"
    if subject in _INDEFINITE_SUBJECTS and not _is_quantity(words, 2) and not _is_generic(words):
        return 1, 1, _INDEFINITE_SUBJECTS[subject]
    if subject in lex.PRONOUNS:
        return 2, 0, "not"
    return _predicate_start(words), 0, "not"


def _is_quantity(words: list[str], i: int) -> bool:
    """Whether "a" before word i starts an amount, as in "a lot of", or "any" a part of one."""
    word, after = [*words[i : i + 2], "", ""][:2]
    return word in ("few", "of") or word == "lot" or (word in lex.QUANTITY_NOUNS and after == "of")


def _is_generic(words: list[str]) -> bool:
    """In "Would a vegetarian eat this?" the subject is a kind, which stays as it is."""
    return words[1] in ("a", "an") and words[0] in lex.MODALS


def _predicate_start(words: list[str]) -> int:
    rules: tuple[Rule, ...]
    if words[0] in lex.MODALS:
        rules = (_clear_verb, _verb, _before_object, _after_short_subject)
    elif words[0] in lex.HAVE:
        rules = (_participle, _before_object, _phrase)
    else:
        rules = (_compound_noun, _be_predicate, _final_adjective, _after_picture, _phrase)
    places = range(2, len(words))
    starts = (i for rule in rules for i in places if rule(words, i))
    start = next(starts, None) or _last_phrase(words)
    while start > 2 and words[start - 1] in lex.ADVERBS | lex.SHADES:
        if not _follows_noun(words, start - 1) and words[start - 1] in lex.SHADES:
            break
        start -= 1
    return start


def _last_phrase(words: list[str]) -> int:
    """The last word with what describes it, as in "long sleeve" or "of normal weight"."""
    start = len(words) - 1
    while start > 3 and words[start - 1] in lex.ADJECTIVES - lex.ALSO_NOUNS | {"of"}:
        if words[start - 2] in lex.DETERMINERS:
            break
        start -= 1
    return start


def _follows_noun(words: list[str], i: int) -> bool:
    """Whether the subject could end just before word i."""
    before = words[i - 1]
    if before in lex.DEMONSTRATIVES:  # a whole subject in "Is this a ...", not in "this parked car"
        return i == len(words) - 1 or words[i + 1] in lex.DETERMINERS | lex.PREPOSITIONS
    return not (
        before in lex.DETERMINERS | lex.PREPOSITIONS | lex.AUXILIARIES | {"than"}
        or before.endswith(("'s", "s'"))
        or (i == 2 and before in ("all", "both"))
    )


def _clear_verb(words: list[str], i: int) -> bool:
    after_subject = _follows_noun(words, i) or words[i - 1] in lex.DEMONSTRATIVES
    in_first_clause = not any(word in lex.PRONOUNS | {"to", "who"} for word in words[2:i])
    return words[i] in lex.CLEAR_VERBS and after_subject and in_first_clause


def _verb(words: list[str], i: int) -> bool:
    return words[i] in lex.VERBS | lex.CLEAR_VERBS and _follows_noun(words, i)


def _before_object(words: list[str], i: int) -> bool:
    """A verb that no list has still shows by the object after it."""
    return (
        _next(words, i) in lex.DETERMINERS
        and words[i] not in lex.PREPOSITIONS
        and _follows_noun(words, i)
    )


def _after_short_subject(words: list[str], i: int) -> bool:
    """With no other sign of the verb, the subject ends at its first noun."""
    return _follows_noun(words, i) and words[i - 1] not in lex.ADJECTIVES | lex.NUMBERS


def _compound_noun(words: list[str], i: int) -> bool:
    """In "Are those glass buttons?" the subject is "those" alone."""
    if len(words) != 4 or words[1] not in lex.DEMONSTRATIVES:
        return False
    first, last = (word.endswith("s") and not word.endswith(("ss", "us")) for word in words[2:])
    plural = words[1] in ("these", "those") and words[2] not in ("people", "men", "women", "sheep")
    return i == 2 and (words[3] in lex.MASS_NOUNS or (plural and last and not first))


def _participle(words: list[str], i: int) -> bool:
    word = words[i]
    regular = word.endswith("ed") and word not in lex.NOT_PARTICIPLES
    return (regular or word in lex.IRREGULAR_PARTICIPLES) and _follows_noun(words, i)


def _be_predicate(words: list[str], i: int) -> bool:
    word, before, after = words[i], words[i - 1], _next(words, i)
    if i == 2 and before in lex.DEMONSTRATIVES:
        stands_alone = lex.DETERMINERS | lex.PREPOSITIONS | lex.ADVERBS | lex.PREDICATE_NOUNS
        if word in stands_alone | {"being", "taking", "going"} or word.startswith(
            ("some", "what", "where", "how")
        ):
            return True
    if not _follows_noun(words, i):
        return False
    if word in ("have", "look", "seem", "appear", "need"):  # the asker meant "does", not "is"
        return True
    ends_phrase = not after or after in lex.PREPOSITIONS | {"than", "enough", "together", "here"}
    if word.endswith("ing") and not word.endswith("thing") and word not in lex.NOUNS_IN_ING:
        return after not in lex.COMPOUND_HEADS
    if word in lex.ADJECTIVES | lex.PREDICATE_NOUNS:
        # In "Is the traffic light on?" the would-be adjective is the subject's noun.
        return ends_phrase and word not in lex.ALSO_NOUNS
    if _participle(words, i):
        return ends_phrase or after in lex.DETERMINERS or before not in lex.ADJECTIVES
    if word in lex.NUMBERS | {"all", "both", "only"}:  # "all the same", "one solid color"
        return bool(after) and before not in lex.ADJECTIVES | {"all"} and (word == "one" or i > 2)
    return word in lex.ARTICLES | lex.POSSESSIVES | lex.ADVERBS


def _final_adjective(words: list[str], i: int) -> bool:
    """In "Is the cat on the left wooden?" the preposition belongs to the subject."""
    state = words[i] in ("on", "off", "up", "down", "out")
    return i == len(words) - 1 and (state or words[i].endswith(("ful", "ous", "ible")))


def _after_picture(words: list[str], i: int) -> bool:
    """In "Are the people in the picture women?" the first phrase belongs to the subject."""
    return i > 4 and words[i - 3] == "in" and words[i - 1] in ("picture", "photo", "image", "scene")


def _phrase(words: list[str], i: int) -> bool:
    return words[i] in lex.PREPOSITIONS and words[i] != "of" and _follows_noun(words, i)


def _next(words: list[str], i: int) -> str:
    return words[i + 1] if i + 1 < len(words) else ""
