"""Checks a run's data and encoder, and fills the caches, before any run starts.

It builds no trainer, which would take memory on a GPU that the runs are about to need.
"""

from seedwise.trainables.builtin import Track
from seedwise.trainables.lol.corpus import load_corpus
from seedwise.trainables.lol.encoders import load_lxmert, load_tagger, load_tokenizer
from seedwise.trainables.lol.images import load_regions
from seedwise.trainables.lol.params import LolParams, ParserParams
from seedwise.trainables.lol.parsing import TAGS
from seedwise.trainables.lol.tagger import tagger_rows
from seedwise.trainables.vqa2.questions import load_answers


def prepare_lol(params: LolParams, track: Track) -> None:
    vocabulary = load_tokenizer(params, [], max_tokens=8).get_vocab_size()  # before the slow part
    corpus = load_corpus(params)
    corpus.training_mix(params)
    _ = corpus.scored
    load_answers(corpus.folder, corpus.questions["train"], params.min_answer_count)
    load_lxmert(params, vocabulary, load_regions(params, corpus, track).width)
    if tagger := params.tagger():
        prepare_parser(tagger, track)


def prepare_parser(params: ParserParams, track: Track) -> None:
    load_tagger(params, load_tokenizer(params, [], max_tokens=8).get_vocab_size(), len(TAGS))
    tagger_rows(params)
