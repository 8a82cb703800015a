"""Small random models of many kinds."""

import torch
import transformers

from tests.support import last_word_rows, save_decoder_tokenizer
from trainables.encoder.random_models import save_random_model

USUAL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 320}
WIDE = {"intermediate_size": 48}
GROUPED = WIDE | {"num_key_value_heads": 1, "head_dim": 16}
ENCODERS = {
    "distilbert": {"hidden_dim": 48},
    "xlm-roberta": WIDE,
    "albert": WIDE | {"embedding_size": 16},
    "modernbert": WIDE | {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")},
    "mpnet": WIDE,
    "deberta": WIDE,
}
READ_LAST = {
    "xlnet": {"d_inner": 48, "d_head": 16},
    "gpt2": {},
    "llama": GROUPED,
    "qwen2": GROUPED,
    "qwen3": GROUPED,
    "gemma2": GROUPED,
    "gpt_neox": WIDE,
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32},
    "bloom": {},
    "bert": WIDE | {"is_decoder": True},
}
ROWS = last_word_rows(260)
CHAT = "{% for m in messages %}<|endoftext|>{{ m.role }} {{ m.content }}{% endfor %}<|endoftext|>answer\n"


def small(kind, folder):
    torch.manual_seed(0)
    save_random_model(kind, USUAL | (ENCODERS | READ_LAST)[kind], ROWS["syllogism"], folder)
    if kind in READ_LAST:
        save_decoder_tokenizer(ROWS["syllogism"], folder)
    return folder


def with_a_head(kind, folder, auto_class, chat_template=None, **settings):
    """The head's weights are large, so that its outputs depend on the text."""
    config = transformers.AutoConfig.from_pretrained(small(kind, folder), initializer_range=0.3, **settings)
    getattr(transformers, auto_class).from_config(config).save_pretrained(folder)
    if chat_template:
        (folder / "chat_template.jinja").write_text(chat_template)
    return folder
