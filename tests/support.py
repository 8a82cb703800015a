"""Small encoders, rows and loops for tests."""

import io
import json
import random
from pathlib import Path

import pandas as pd
import sentencepiece
import tokenizers
import transformers

from search_spaces.config import BERT_TINY
from trainables.data.request import DataRequest
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.random_models import DEBERTA_V3_OPTIONS
from trainables.encoder.sources import locate_model
from trainables.training.kept_model import build_classifier
from trainables.training.loop import Loop
from trainables.training.preparation import Preparer
from tuner.planning.systems import load_system

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
MLACI, ACDA, CLASSIFY = (load_system(name).system for name in ("mlaci", "acda", "classify"))
SMALL = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 48}


def generated(system):
    return DataRequest.of(system, "generated").read()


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


def last_word_rows(count):
    """Syllogisms' columns over texts of any length, whose last word is their label."""
    rng, words = random.Random(0), "red blue green old new tall".split()
    labels = [(number % 2 == 0, number % 4 < 2) for number in range(count)]
    texts = [
        " ".join([*rng.choices(words, k=rng.randint(1, 9)), "yes" if valid else "no"]) for valid, _ in labels
    ]
    return pd.DataFrame(labels, columns=["label", "plausibility"]).assign(id=range(count), syllogism=texts)


def save_decoder_tokenizer(texts, folder):
    """Like GPT-2's, it adds no token and has none for padding. It asks for padding on the left."""
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, vocab_size=300, special_tokens=["<|endoftext|>"], show_progress=False)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|endoftext|>", padding_side="left"
    ).save_pretrained(folder)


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
