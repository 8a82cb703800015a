"""Every kind of model reads its text, or is refused by name."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from search_spaces import InputError
from tests.small_models import ENCODERS, READ_LAST, ROWS, small
from tests.support import MLACI, finish, make_loop
from trainables.data.tokens import tokenise
from trainables.encoder.kinds import token_read
from trainables.encoder.loading import load_backbone, load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.inference import infer
from trainables.training.kept_model import build_classifier, load_classifier, save_classifier

QUICK = {"augmentation": False, "oversampling": False, "adversary_lambda": 0, "learning_rate": 2e-3}


@pytest.mark.parametrize("kind", ENCODERS | READ_LAST)
def test_each_learns_a_label_in_the_last_word_whatever_is_in_its_batch(tmp_path, kind):
    checkpoint = locate_model(str(small(kind, tmp_path)))
    assert token_read(checkpoint) == ("last" if kind in READ_LAST else "first")
    loop = finish(make_loop(MLACI, ROWS[:200], checkpoint, epochs=6, report_epoch="last", **QUICK))
    unseen = loop.preparer.in_memory(ROWS[200:])
    together = infer(loop.model, unseen).logits
    assert (together.argmax(-1).numpy() == unseen.columns["label"]).mean() >= 0.95
    alone = torch.cat([infer(loop.model, unseen, np.array([row])).logits for row in range(8)])
    torch.testing.assert_close(alone, together[:8], rtol=1e-3, atol=1e-4)


def test_a_decoders_layers_are_each_read_at_its_last_real_token(tmp_path):
    loop = make_loop(MLACI, ROWS[:4], small("gpt2", tmp_path), **QUICK)
    encoder, sequences = loop.model.encoder.eval(), loop.rows.sequences(np.arange(4))
    shortest = int(sequences.lengths.argmin())
    ids = torch.from_numpy(loop.rows.sequences(np.array([shortest])).ids)[None]
    states = encoder.backbone(ids, output_hidden_states=True).hidden_states
    torch.testing.assert_close(
        encoder(sequences, (1, 2))[shortest], torch.cat([states[1][0, -1], states[2][0, -1]])
    )


def test_a_tokenizer_that_adds_no_token_still_parts_a_pair_and_gives_an_empty_text_one(tmp_path):
    tokenizer = load_tokenizer(small("gpt2", tmp_path))[0]
    assert tokenizer.eos_token_id in tokenise(tokenizer, [["red"], ["blue"]], 16)[0].ids[1:-1]
    assert tokenise(tokenizer, [["", "red"]], 16)[0].lengths.min() == 1


def test_a_kept_decoder_is_read_as_it_was_trained(tmp_path):
    loop = make_loop(MLACI, ROWS[:4], small("gpt2", tmp_path / "gpt2"), **QUICK)
    save_classifier(loop.model, tmp_path / "gpt2", tmp_path / "kept", "mlaci", {})
    assert load_classifier(MLACI, loop.config, 42, tmp_path / "kept").encoder.token == "last"
    card = tmp_path / "kept" / "debias-tune.json"
    card.write_text(
        json.dumps({name: value for name, value in json.loads(card.read_text()).items() if name != "token"})
    )
    assert load_classifier(MLACI, loop.config, 42, tmp_path / "kept").encoder.token == "first"


def test_a_model_whose_kind_is_misjudged_fails_instead_of_guessing(tmp_path, monkeypatch):
    monkeypatch.setattr("trainables.training.kept_model.token_read", lambda _: "first")
    with pytest.raises(InputError, match="does not see the text"):
        build_classifier(MLACI, MLACI.resolve(), 42, small("gpt2", tmp_path))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("adapter_config.json", {}, "names no base model"),
        ("config.json", {"model_type": "t5"}, r"is an encoder-decoder \(t5\). Give an encoder"),
        ("config.json", {"model_type": "new", "auto_map": {"AutoModel": "own.NewModel"}}, "remote code"),
        ("config.json", {"model_type": "bert", "auto_map": {"AutoModel": "own.AlibiBert"}}, "remote code"),
        ("config.json", {"model_type": "newer"}, "is a newer, which Transformers .* lacks"),
        ("config.json", {"model_type": "clip"}, "not a model of text alone"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_what_to_give(tmp_path, file, content, message):
    (tmp_path / file).write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        locate_model(str(tmp_path))


def test_weights_under_other_names_are_not_replaced_by_random_ones(bert_tiny, tmp_path):
    shutil.copy(bert_tiny / "config.json", tmp_path)
    transformers.AutoModel.from_pretrained(bert_tiny).save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file(
        {name.replace(".self.", ".fused."): w.clone() for name, w in weights.items()},
        tmp_path / "model.safetensors",
    )
    with pytest.raises(InputError, match="lacks 12 tensors of a bert"):
        load_backbone(tmp_path)
