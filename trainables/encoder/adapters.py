"""Merges a PEFT adapter into its base model, so that the rest of the product sees an ordinary checkpoint."""

from pathlib import Path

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
HEAD_WEIGHTS = ("classifier.weight", "classifier.out_proj.weight", "score.weight")


def is_an_adapter(folder: Path) -> bool:
    return (folder / ADAPTER_FILE).is_file()


def base_of(adapter: Path) -> str:
    try:
        base = read_json(adapter / ADAPTER_FILE)["base_model_name_or_path"]
    except (OSError, ValueError, KeyError, TypeError):
        base = None
    if not base:
        raise InputError(f"{adapter / ADAPTER_FILE} names no base model in base_model_name_or_path.")
    return base


def merged(adapter: Path, base: Path, base_identity: str) -> Path:
    """It is made once, beside the hub's cache."""
    from huggingface_hub import cached_assets_path

    files = [file_digest(file) for file in sorted(adapter.iterdir()) if _is_read(file)]
    folder = cached_assets_path("debias-tune", "merged-adapters", "models") / digest([files, base_identity])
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
    return file.name in ADAPTER_FILES or file.name.startswith(("token", "chat_template"))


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
    for name, weight in peft.load_peft_weights(str(adapter), "cpu").items():
        if name.endswith(HEAD_WEIGHTS) and len(weight) != config.num_labels:
            config.num_labels = len(weight)
    model = getattr(transformers, kind).from_pretrained(
        base, config=config, dtype="float32", use_kernels=False, ignore_mismatched_sizes=True
    )
    # By default PEFT only warns of weights that fit no layer, and would merge its fresh ones.
    adapted = peft.PeftModel.from_pretrained(model, adapter, strict_adapter_check="error")
    adapted.merge_and_unload().save_pretrained(folder)
    has_its_own = (adapter / "tokenizer_config.json").exists()
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        adapter if has_its_own else base, config=config, trust_remote_code=False
    )
    tokenizer.save_pretrained(folder)
