"""Small encoders, rows and loops for tests."""

import io
import json
from pathlib import Path

import pandas as pd
import sentencepiece
import transformers

from benchmarks.shapes import DEBERTA_V3_OPTIONS
from search_spaces.config import BERT_TINY
from trainables.data.corpus import DataRequest
from trainables.data.preparation import Preparer
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.kept_model import build_classifier
from trainables.loop import Loop
from tuner.systems import load_system

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
MLACI, ACDA = load_system("mlaci").system, load_system("acda").system
SMALL = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 48}


def generated(system):
    return DataRequest(system, "generated").read()


def save_small_encoder(kind, folder, texts, **settings):
    """Random weights, large enough that attention is far from uniform."""
    transformers.set_seed(0)
    if kind == "deberta-v2":
        pieces = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=pieces,
            vocab_size=200,
            hard_vocab_limit=False,
            minloglevel=2,
            **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
            **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
        )
        (folder / "spm.model").write_bytes(pieces.getvalue())
        (folder / "tokenizer_config.json").write_text(
            json.dumps({"do_lower_case": False, "vocab_type": "spm"})
        )
        # Few buckets, so that the test's short rows reach the logarithmic ones.
        settings = DEBERTA_V3_OPTIONS | {"vocab_size": 300, "position_buckets": 16} | settings
    else:
        load_tokenizer(locate_model(BERT_TINY))[0].save_pretrained(folder)
        settings = {"vocab_size": 30522, "pad_token_id": 0, "type_vocab_size": 2} | settings
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.2, **SMALL | settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def make_loop(system, rows: pd.DataFrame, checkpoint=None, seed=42, adapt=lambda model: model, **settings):
    checkpoint = checkpoint or locate_model(BERT_TINY)
    config = system.resolve(system.profile("laptop").settings, {"epochs": 1}, settings)
    recipe = system.make_recipe(config, seed)
    preparer = Preparer(recipe, *load_tokenizer(checkpoint), recipe.fit(rows))
    model = adapt(build_classifier(system, config, seed, checkpoint))
    loop = Loop(model, recipe, preparer.in_memory(recipe.all_training_rows(rows)), lambda: {"accuracy": 0.0})
    loop.preparer = preparer
    return loop


finish = Loop.finish
