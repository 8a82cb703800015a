"""Merges a PEFT adapter into its base model, so that the rest of the product sees an ordinary checkpoint."""

from pathlib import Path
from typing import Any

from search_spaces.errors import InputError, first_line
from trainables.files import atomically, digest, file_digest, read_json

ADAPTER_FILE = "adapter_config.json"
ADAPTER_FILES = (ADAPTER_FILE, "adapter_model.safetensors", "adapter_model.bin")
# By the adapter's task, the class that it was trained in.
CLASSES = {
    "SEQ_CLS": "AutoModelForSequenceClassification",
    "CAUSAL_LM": "AutoModelForCausalLM",
    "FEATURE_EXTRACTION": "AutoModel",
}
HEAD_WEIGHTS = (".classifier.weight", ".classifier.out_proj.weight", ".score.weight")
# Raise it when a merge gives another checkpoint.
VERSION = 4
# Any tokens, and the relative change in their outputs that a right merge stays under.
PROBE, ROUNDING = [5, 6, 7, 8, 9, 10], 1e-3


def is_an_adapter(folder: Path) -> bool:
    return (folder / ADAPTER_FILE).is_file()


def base_of(adapter: Path) -> str:
    try:
        described = read_json(adapter / ADAPTER_FILE)
        base = described["base_model_name_or_path"]
    except (OSError, ValueError, KeyError, TypeError):
        base = None
    if not base:
        raise InputError(f"{adapter / ADAPTER_FILE} names no base model in base_model_name_or_path.")
    return (
        f"{base}@{described['revision']}" if described.get("revision") and not Path(base).is_dir() else base
    )


def merged(adapter: Path, base: Path, base_identity: str) -> Path:
    """It is made once, beside the hub's cache."""
    from huggingface_hub import cached_assets_path

    files = [file_digest(file) for file in sorted(adapter.iterdir()) if _is_read(file)]
    # A chat template is no part of a model's identity.
    files += map(file_digest, sorted(base.glob("chat_template*")))
    folder = cached_assets_path("debias-tune", "merged-adapters", "models") / digest(
        [files, base_identity, VERSION]
    )
    if not folder.exists():
        try:
            with atomically(folder) as draft:
                _merge(adapter, base, draft)
        except Exception as error:  # PEFT, Transformers and torch each raise their own kinds.
            raise InputError(
                f"The adapter {adapter} cannot be merged into its base model: {first_line(error)}"
            ) from None
    return folder


def _is_read(file: Path) -> bool:
    return file.name in (*ADAPTER_FILES, "config.json") or file.name.startswith(("token", "chat_template"))


def _merge(adapter: Path, base: Path, folder: Path) -> None:
    import peft
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    described = read_json(adapter / ADAPTER_FILE)
    kind = CLASSES.get(described.get("task_type")) or (described.get("auto_mapping") or {}).get(
        "base_model_class", "AutoModel"
    )
    config = transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)
    weights = peft.load_peft_weights(str(adapter), "cpu")
    for head in (weight for name, weight in weights.items() if name.endswith(HEAD_WEIGHTS)):
        _name_the_labels(config, len(head), adapter)
    model, loading = getattr(transformers, kind).from_pretrained(
        base,
        config=config,
        dtype="float32",
        use_kernels=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    # By default PEFT only warns of weights that fit no layer, and would merge its fresh ones.
    model = _merged_model(peft.PeftModel.from_pretrained(model, adapter, strict_adapter_check="error"))
    # A weight that neither has is random, and must stay missing.
    drawn = {*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])}
    drawn -= {name.removeprefix("base_model.model.") for name in weights}
    model.save_pretrained(folder, state_dict={n: w for n, w in model.state_dict().items() if n not in drawn})
    has_its_own = (adapter / "tokenizer_config.json").exists()
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        adapter if has_its_own else base, config=config, trust_remote_code=False
    )
    tokenizer.save_pretrained(folder)


def _merged_model(adapted: Any) -> Any:
    import torch

    model = adapted.get_base_model().eval()
    ends = model.get_input_embeddings(), model.get_output_embeddings()
    table, head = (getattr(each, "base_layer", each) for each in ends)
    if head is not None and (table, head) != ends and head.weight is table.weight:
        # Or the change to one would be added to both.
        head.weight, model.config.tie_word_embeddings = torch.nn.Parameter(head.weight.clone()), False
    with torch.no_grad():
        before = model(torch.tensor([PROBE]))[0]
        model = adapted.merge_and_unload()
        if (model(torch.tensor([PROBE]))[0] - before).norm() > ROUNDING * before.norm():
            raise ValueError("the merged model gives other outputs")
    return model


def _name_the_labels(config: Any, count: int, adapter: Path) -> None:
    """A head that the adapter trained may have the classes in any order, whatever the base model's are."""
    described = read_json(adapter / "config.json") if (adapter / "config.json").exists() else {}
    own, config.problem_type = described.get("id2label", {}), described.get("problem_type")
    config.id2label = {number: own.get(str(number), f"LABEL_{number}") for number in range(count)}
    config.label2id = {name: number for number, name in config.id2label.items()}
