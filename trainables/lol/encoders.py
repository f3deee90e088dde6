"""Loads pretrained encoders, or builds small random ones. One never stands in for the other."""

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from seedwise.errors import DataError, UsageError
from seedwise.trainables.lol.params import RANDOM, EncoderParams

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")


def _library() -> ModuleType:
    try:
        import transformers
    except ImportError as error:
        raise UsageError(
            "the LOL built-ins need transformers. Install it with `pip install 'seedwise[lol]'`."
        ) from error
    transformers.logging.set_verbosity_error()  # it lists every unused head of a checkpoint
    transformers.logging.disable_progress_bar()
    return transformers


def load_tokenizer(params: EncoderParams, texts: Iterable[str], max_tokens: int) -> "Tokenizer":
    """The encoder's own tokenizer. A random encoder gets one token for each word in `texts`."""
    auto = _library().AutoTokenizer
    if params.encoder == RANDOM:
        tokenizer, padding = _word_tokenizer(texts), 0
    else:
        loaded = _pretrained(auto, params.encoder)
        # From a folder with no vocabulary, transformers makes a tokenizer that knows no word.
        if len(loaded) <= len(loaded.all_special_tokens):
            raise DataError(f"encoder {params.encoder} has no tokenizer files. Save them there.")
        tokenizer, padding = loaded.backend_tokenizer, loaded.pad_token_id
    tokenizer.enable_truncation(max_tokens)
    tokenizer.enable_padding(pad_id=padding)
    return tokenizer


def load_lxmert(params: EncoderParams, vocabulary: int, feature_width: int) -> Any:
    hub = _library()
    if params.encoder == RANDOM:
        layers = dict.fromkeys(("l_layers", "r_layers", "x_layers"), params.layers)
        size = _small(params, vocabulary) | layers
        return hub.LxmertModel(hub.LxmertConfig(**size, visual_feat_dim=feature_width))
    model = _weights(hub.LxmertModel, params, new=())
    if model.config.visual_feat_dim != feature_width:
        raise DataError(
            f"encoder {params.encoder} takes {model.config.visual_feat_dim} features a region, but "
            f"the data has {feature_width}. Give it the `features` that it was trained on."
        )
    return model


def load_tagger(params: EncoderParams, vocabulary: int, tags: int) -> Any:
    hub = _library()
    if params.encoder == RANDOM:
        size = _small(params, vocabulary) | {"num_hidden_layers": params.layers}
        config = hub.RobertaConfig(**size, num_labels=tags, pad_token_id=0)
        return hub.RobertaForTokenClassification(config)
    return _weights(hub.AutoModelForTokenClassification, params, ("classifier.",), num_labels=tags)


def _dropout(params: EncoderParams) -> dict[str, Any]:
    return dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), params.dropout)


def _small(params: EncoderParams, vocabulary: int) -> dict[str, Any]:
    return _dropout(params) | {
        "vocab_size": vocabulary,
        "hidden_size": params.width,
        "num_attention_heads": params.width // 8,
        "intermediate_size": 2 * params.width,
        # The usual 0.02 suits a width of 768, and leaves a narrow network without signal.
        "initializer_range": params.width**-0.5,
    }


def _weights(kind: Any, params: EncoderParams, new: tuple[str, ...], **options: Any) -> Any:
    """Refuses a checkpoint that lacks any weight but the `new` ones, which would be random."""
    options |= _dropout(params) | {"dtype": "float32", "output_loading_info": True}
    model, report = _pretrained(kind, params.encoder, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(new)):
        raise DataError(
            f"encoder {params.encoder} lacks {len(missing)} weights of a {type(model).__name__}, "
            f"such as {missing[0]}. Name a complete checkpoint of that model."
        )
    return model


def _pretrained(kind: Any, name: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(name, **options)
    except Exception as error:  # transformers, the hub client and safetensors share no error type
        reason = str(error).strip().partition("\n")[0]
        raise DataError(
            f"cannot load encoder {name}: {reason}\nName a model on the Hugging Face hub or a "
            f"folder that holds one. `encoder: {RANDOM}` gives a small untrained encoder instead."
        ) from error


def _word_tokenizer(texts: Iterable[str]) -> "Tokenizer":
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    normalizer, splitter = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    chunks = {chunk for text in texts for chunk in text.split()} | {"and", "or", "not", "no"}
    pieces = splitter.pre_tokenize_str(normalizer.normalize_str(" ".join(chunks)))
    words = [*_SPECIAL, *sorted({word for word, _ in pieces})]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer
