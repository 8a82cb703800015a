"""Finds an encoder's files, on disk or on the hub, without importing torch."""

from pathlib import Path

from search_spaces.errors import DownloadError, InputError
from trainables.files import read_json

TOKENIZER_FILES = (
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spm.model",
    "spiece.model",
    "sentencepiece.bpe.model",
)
SETTINGS_FILES = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
)
# In order of preference; the index of a sharded checkpoint matches too.
WEIGHT_PATTERNS = ("model*.safetensors*", "pytorch_model*.bin*")
HUB_TIMEOUT_SECONDS = 10


def locate_model(name: str) -> Path:
    """A cached model is used as it is, with no request to the hub."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if name.startswith((".", "/", "~")):
            raise InputError(f"The model folder {name} does not exist.")
        folder = _cached(name) or _download(name)
    if problem := _problem(folder):
        raise InputError(f"The model {name} {problem}")
    return folder.resolve()


def model_files(folder: Path) -> list[Path]:
    named = [folder / name for name in (*SETTINGS_FILES, *TOKENIZER_FILES)]
    return [file for file in named if file.is_file()] + weight_files(folder)


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in WEIGHT_PATTERNS)), [])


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
    if config.get("is_encoder_decoder"):
        return "is an encoder-decoder; give an encoder, such as BERT."
    if not weight_files(folder):
        return "has no weights (model.safetensors or pytorch_model.bin)."
    if not any((folder / name).is_file() for name in TOKENIZER_FILES):
        return "has no tokenizer files."
    return None


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:
        raise InputError(f"The model {name!r} is neither a folder nor a hub name.") from None
    return Path(config).parent if isinstance(config, str) and not _problem(Path(config).parent) else None


def _download(name: str) -> Path:
    import huggingface_hub as hub

    try:
        # One short request first, so that a machine with no network hears so at once.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=HUB_TIMEOUT_SECONDS)
        for pattern in WEIGHT_PATTERNS:
            patterns = [*SETTINGS_FILES, *TOKENIZER_FILES, pattern]
            folder = Path(hub.snapshot_download(name, allow_patterns=patterns))
            if weight_files(folder):
                break
    except Exception as error:  # The hub's client and its HTTP library each raise their own kinds.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise DownloadError(
            f"The model {name!r} is not a folder, is not cached, and could not be downloaded ({reason}). "
            "Check the name and the network, or give --model a folder."
        ) from None
    return folder
