import pickle
import shutil
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import BertTokenizer, LxmertConfig, LxmertForPreTraining

from benchmarks.encoders import twins
from seedwise.errors import DataError, UsageError
from seedwise.trainables.files import untracked
from seedwise.trainables.layers import linear
from seedwise.trainables.lol.catalog import BUILTINS
from seedwise.trainables.lol.params import LolParams
from seedwise.trainables.lol.tagger import Tagger
from seedwise.trainables.lol.trainable import Lol

PARSER = {"encoder": "random", "width": 8, "epochs": 1, "train_rows": 40}


@pytest.fixture
def epochs_trained(monkeypatch, tmp_path):
    """The stage of every epoch that is really trained, starting from an empty cache."""
    monkeypatch.setenv("SEEDWISE_CACHE", str(tmp_path))
    stages, train = [], Lol.train_epoch
    monkeypatch.setattr(Lol, "train_epoch", lambda s: stages.append(s.params.stage) or train(s))
    return stages


@pytest.mark.parametrize(
    ("kind", "given"), [(Lol, {}), (Lol, {"stage": 2, "stage2_epochs": 2}), (Tagger, {})]
)
def test_a_resumed_run_equals_an_unbroken_one(small, kind, given):
    unbroken, first, second = (kind(small | given | {"batch_size": 128}, s) for s in (7, 7, 99))
    expected = [unbroken.step(), unbroken.step(), unbroken.test()]
    before = first.step()
    second.load_state_dict(pickle.loads(pickle.dumps(first.state_dict())))
    assert [before, second.step(), second.test()] == expected
    with pytest.raises(StopIteration):
        second.step()


def test_the_catalog_lists_the_metrics_that_runs_report(small):
    for name, run in ("lol", Lol(small | {"parser": PARSER}, 0)), ("lol_parser", Tagger(small, 0)):
        assert set(run.step()) == set(BUILTINS[name].metrics)
        assert set(run.test()) == set(BUILTINS[name].test_metrics)


def test_variants_that_differ_only_in_stage_2_train_stage_1_once(small, epochs_trained):
    later = [{"fc_weight": 0}, *({"fc_mode": m} for m in ("paper", "mean", "interval", "released"))]
    params = small | {"stage": 2, "epochs": 3, "stage2_from": 2}
    results = [Lol(params | own, 0).step() for own in later]
    assert epochs_trained == [1, 1, 2, 2, 2, 2, 2]
    assert len({result["train_loss"] for result in results}) == 5
    assert Lol(params | later[0], 0).step() == results[0]  # now with stage 1 from the cache
    Lol(params, 1).step()
    Lol(params | {"type_weight": 1}, 0).step()
    assert epochs_trained[8:] == [1, 1, 2] * 2


def test_stage_2_starts_from_the_best_early_epoch_even_after_a_crash(
    small, epochs_trained, monkeypatch
):
    plain = Lol(small | {"epochs": 4}, 0)
    plain.step()
    plain.step()
    scores = iter([0.1, 0.9, None, 0.2])

    def evaluate(self, part):
        if (score := next(scores)) is None:
            raise KeyboardInterrupt
        return {"mean": score}

    monkeypatch.setattr(Lol, "evaluate", evaluate)
    params = small | {"epochs": 4, "stage": 2, "stage2_from": 3}
    with pytest.raises(KeyboardInterrupt):
        Lol(params, 0).step()
    second = Lol(params, 0)
    second.epochs = 0  # stops as soon as it has its starting point
    with pytest.raises(StopIteration):
        second.step()
    assert len(epochs_trained) == 2 + 3 + 1
    torch.testing.assert_close(second.model.state_dict(), plain.model.state_dict(), rtol=0, atol=0)
    assert not second.optimizer.state


def test_changed_data_is_not_served_an_old_stage_1(small, epochs_trained, tmp_path):
    data = shutil.copytree(small["data"], tmp_path / "data")
    for _ in range(2):
        Lol(small | {"data": data, "stage": 2, "epochs": 1}, 0).step()
        path = data / "v2_mscoco_train2014_annotations.json"
        path.write_text(path.read_text().replace('"red"', '"pink"'))
    assert epochs_trained == [1, 2, 1, 2]


def test_padding_does_not_change_an_answer_and_long_questions_are_cut(small):
    run, short = Lol(small, 0), (0, "Is there a dog?")
    with run.evaluating():
        alone = run.forward([short]).logits[0]
        padded = run.forward([short, *((image, "a cat " * 50) for image in range(9))]).logits[0]
    torch.testing.assert_close(alone, padded)
    assert len(run.tokenizer.encode("a cat " * 50).ids) == 60


def test_mixed_precision_changes_the_loss_only_a_little(small):
    params = small | {"stage": 2, "dropout": 0}
    runs = [Lol(params | {"mixed_precision": mixed}, 0) for mixed in (False, True)]
    full, mixed = (run.loss(run.rows[-32:]) for run in runs)
    assert mixed.dtype == torch.float32
    assert 0 < abs(mixed - full) < 0.02 * full


@pytest.mark.gpu
def test_both_stages_and_the_parser_run_on_a_gpu(small):
    run = Lol(small | {"stage": 2, "parser": PARSER}, 0)
    assert run.weights[0].is_cuda and run.mixed == (torch.cuda.get_device_capability()[0] >= 8)
    assert run.step()["train_loss"] > 0 and "test_compose_parser" in run.test()
    assert not any(weight.is_cuda for weight in run.state_dict()["model"].values())


@pytest.fixture
def checkpoint(tmp_path):
    """Laid out as on the hub: the encoder under a prefix, beside its pretraining heads."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "is", "there", "a", "do", "##g", "?"]
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(tmp_path)
    layers = dict.fromkeys(("l_layers", "x_layers", "r_layers"), 1)
    size = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = LxmertConfig(vocab_size=len(words), visual_feat_dim=8, **size, **layers)
    LxmertForPreTraining(config).save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize("form", ["safetensors", "bin"])
def test_pretrained_weights_and_word_pieces_are_used(small, checkpoint, form):
    saved = load_file(checkpoint / "model.safetensors")
    if form == "bin":
        torch.save(saved, checkpoint / "pytorch_model.bin")
        (checkpoint / "model.safetensors").unlink()
    run = Lol(small | {"encoder": str(checkpoint)}, 0)
    for name, weight in run.model.encoder.state_dict().items():
        assert torch.equal(weight, saved[f"lxmert.{name}"])
    assert run.tokenizer.encode("Is there a DOG?").ids == [2, 5, 6, 7, 8, 9, 10, 3]
    assert run.step()["train_loss"] > run.step()["train_loss"]


def without_pooler(folder):
    weights = load_file(folder / "model.safetensors")
    kept = {name: weight.clone() for name, weight in weights.items() if "pooler" not in name}
    save_file(kept, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (without_pooler, "lacks 2 weights"),
        (lambda folder: (folder / "model.safetensors").unlink(), "cannot load encoder"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "cannot load encoder"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer files"),
        (shutil.rmtree, "cannot load encoder"),
    ],
)
def test_a_bad_checkpoint_never_becomes_random_weights(small, checkpoint, damage, message):
    damage(checkpoint)
    with pytest.raises(DataError, match=message):
        BUILTINS["lol"].prepare(LolParams(**small | {"encoder": str(checkpoint)}), untracked)


def test_missing_transformers_and_regions_name_the_cure(small, tmp_path, monkeypatch):
    with pytest.raises(DataError, match="seedwise data get vqa2-regions"):
        Lol(small | {"features": tmp_path}, 0)
    (tmp_path / "a.tsv").write_text((small["data"] / "regions.tsv").read_text().split("\n", 1)[1])
    with pytest.raises(DataError, match="no regions for 1 images, such as 0"):
        Lol(small | {"features": tmp_path}, 0)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UsageError, match=r"pip install 'seedwise\[lol\]'"):
        Lol(small, 0)


def test_a_small_tagger_learns_to_parse(small):
    run = Tagger(small | {"width": 32, "epochs": 4, "train_rows": 400, "dropout": 0}, 0)
    assert run.test()["test_f1"] < 0.2
    for _ in range(4):
        run.step()
    assert run.test()["test_exact"] > 0.95
    assert len(run.tag(["is it " * 100 + "?"])[0]) == 201


def test_it_trains_on_real_questions_and_images(real_data):
    data = {"data": real_data / "vqa2", "backbone": "pixels", "composed_rows": 200}
    run = Lol(data | {"encoder": "random", "width": 16, "lr": 1e-2, "epochs": 1}, 0)
    assert len(run.answers) == 3129 and run.model.answer_types.tolist().count(1) == 274
    assert run.scores("val")["val_vqa"] < 0.05
    assert run.step()["val_vqa"] > 0.15


@pytest.mark.parametrize("name", ["lol", "lol_parser"])
def test_the_fast_layers_train_as_the_stock_ones_do(name, monkeypatch):
    monkeypatch.setattr(linear, "SMALLEST_PRODUCT", 1)
    sides = twins(name, {"lr": 1e-3})
    assert [any(isinstance(m, linear.Linear) for m in s.model.modules()) for s in sides] == [1, 0]
    ours, theirs = ([side.update(side.rows[:16]).item() for _ in range(4)] for side in sides)
    assert ours == pytest.approx(theirs, rel=1e-4)
    assert ours[-1] < ours[0]
