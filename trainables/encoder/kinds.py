"""Which kinds of model can be fine-tuned here, and which token of each stands for the text."""

from pathlib import Path
from typing import Any, Literal

from search_spaces.errors import InputError
from trainables.files import read_json

Token = Literal["first", "last"]

# Judged without Transformers, which takes seconds to import.
COMMON_ENCODERS = ("bert", "roberta", "xlm-roberta", "electra", "deberta-v2", "distilbert", "modernbert")
# Their stock sequence classifier has our usual head: linear, tanh, linear.
WITH_BERTS_HEAD = ("bert", "roberta", "xlm-roberta", "deberta-v2")
INSTEAD = "Give an encoder, such as BERT, or a decoder, such as GPT-2."


def refuse_unusable(name: str, folder: Path) -> None:
    if problem := _problem(folder):
        raise InputError(f"The model {name} {problem}")


def kind_of(folder: Path) -> str:
    return read_json(folder / "config.json")["model_type"]


def is_saved_as(folder: Path, *endings: str) -> bool:
    """Whether the class that it was saved from has such a name, as in `ForSequenceClassification`."""
    return any(
        name.endswith(endings) for name in read_json(folder / "config.json").get("architectures") or ()
    )


def has_another_stock_head(folder: Path) -> bool:
    """Whether `stock_heads.py` builds the head of its stock sequence classifier."""
    if (kind := kind_of(folder)) in COMMON_ENCODERS:
        return kind in ("distilbert", "modernbert")
    from transformers.models.auto.modeling_auto import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES

    is_a_decoder = token_read(folder) == "last" and kind not in ("xlnet", "ctrl")
    return is_a_decoder and kind in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES


def token_read(folder: Path) -> Token:
    """A decoder's first token sees nothing of the text, and XLNet keeps its summary token last."""
    config = read_json(folder / "config.json")
    kind = config["model_type"]
    if config.get("is_decoder") or config.get("causal"):
        return "last"
    if kind in COMMON_ENCODERS:
        return "first"
    from transformers.models.auto import modeling_auto as auto

    only_causal = (
        auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys() - auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES.keys()
    )
    return "last" if kind in only_causal - {"bert-generation"} else "first"


def _problem(folder: Path) -> str | None:
    try:
        config = read_json(folder / "config.json")
    except (OSError, ValueError):
        return "has no readable config.json."
    if "model_type" not in config:
        return (
            "has no model_type in its config.json. For the small BERTs use Google's names, "
            "such as google/bert_uncased_L-2_H-128_A-2."
        )
    if config["model_type"] in COMMON_ENCODERS and "auto_map" not in config:
        return None
    return _problem_in_transformers(folder, config)


def _problem_in_transformers(folder: Path, written: dict[str, Any]) -> str | None:
    import transformers

    kind = written["model_type"]
    own_classes = [
        path.rpartition(".")[2] for path in written.get("auto_map", {}).values() if type(path) is str
    ]
    if not all(hasattr(transformers, name) for name in own_classes):
        return "needs remote code, which is never run here. Give a model that Transformers has built in."
    if kind not in transformers.CONFIG_MAPPING:
        return f"is a {kind}, which Transformers {transformers.__version__} lacks. Upgrade it. {INSTEAD}"
    transformers.logging.set_verbosity_error()
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.is_encoder_decoder:
        return f"is an encoder-decoder ({kind}). {INSTEAD}"
    sized = all(hasattr(config, size) for size in ("vocab_size", "hidden_size", "num_hidden_layers"))
    if not sized or type(config) not in transformers.MODEL_MAPPING:
        return f"is a {kind}, which is not a model of text alone. {INSTEAD}"
    return None
