"""Finds a model's files, on disk or on the hub, without importing torch."""

import math
import re
from pathlib import Path

from search_spaces.errors import DownloadError, InputError, first_line
from trainables.encoder.adapters import ADAPTER_FILE, ADAPTER_FILES, base_of, is_an_adapter, merged
from trainables.encoder.kinds import refuse_unusable, token_read
from trainables.files import digest, file_digest, read_json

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
    "bpe.codes",
)
# Only a prompt reads it, so it is no part of a model's fingerprint.
CHAT_TEMPLATE = "chat_template.jinja"
# In order of preference; the index of a sharded checkpoint matches too.
WEIGHT_PATTERNS = ("model*.safetensors*", "pytorch_model*.bin*")
SHARD = re.compile(r"-\d+-of-\d+\.")
# Several DeBERTa-v3 repositories also hold the generator of their pre-training.
NEVER_FETCHED = "*.generator.bin"
HUB_TIMEOUT_SECONDS = 10


def locate_model(name: str) -> Path:
    """A cached model is used as it is, with no request to the hub."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if name.startswith((".", "/", "~")):
            raise InputError(f"The model folder {name} does not exist.")
        repository, _, revision = name.partition("@")
        folder = _cached(repository, revision or None) or _download(repository, revision or None)
    if is_an_adapter(folder):
        if Path(base_name := base_of(folder)).resolve() == folder.resolve():
            raise InputError(f"The adapter {name} names itself as its base model.")
        base = locate_model(base_name)
        folder = merged(folder, base, identity_of(base))
    refuse_unusable(name, folder)
    if lack := _lack(folder):
        raise InputError(f"The model {name} has no {lack}.")
    return folder.resolve()


def lasting_name(name: str) -> str:
    """One that finds the model from any folder."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


def identity_of(folder: Path, of_its_files: str | None = None) -> str:
    identity = of_its_files or files_digest(folder)
    # Runs that read a decoder's first token are wrong, and must never be reused.
    return digest([identity, "last token"]) if token_read(folder) == "last" else identity


def files_digest(folder: Path) -> str:
    return digest({file.name: file_digest(file) for file in model_files(folder)})


def model_files(folder: Path) -> list[Path]:
    named = [folder / name for name in (*SETTINGS_FILES, *TOKENIZER_FILES)]
    return [file for file in named if file.is_file()] + weight_files(folder)


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in WEIGHT_PATTERNS)), [])


def count_parameters(folder: Path) -> int:
    """From the tensors' shapes, because a checkpoint stored in fp16 is half the size that it trains at."""
    shapes = []
    for file in weight_files(folder):
        try:
            shapes += _shapes(file)
        except Exception as error:  # safetensors, pickle and zipfile each raise their own kinds.
            raise InputError(f"The weights in {file} cannot be read: {first_line(error)}") from None
    return sum(map(math.prod, shapes))


def _shapes(file: Path) -> list[list[int]]:
    if file.suffix == ".safetensors":
        from safetensors import safe_open

        with safe_open(file, "numpy") as weights:
            return [weights.get_slice(name).get_shape() for name in weights.keys()]  # noqa: SIM118
    if file.suffix == ".bin":
        import torch

        return [list(tensor.shape) for tensor in torch.load(file, "meta", weights_only=True).values()]
    return []


def _lack(folder: Path) -> str | None:
    files = weight_files(folder)
    indexes = [file for file in files if file.name.endswith(".index.json")]
    if not files or (not indexes and any(SHARD.search(file.name) for file in files)):
        return "weights (model.safetensors or pytorch_model.bin, or the index of their shards)"
    for shard in sorted({shard for index in indexes for shard in _shards_in(index)}):
        if not (folder / shard).is_file():
            return f"{shard}, which its index lists"
    if not any((folder / name).is_file() for name in TOKENIZER_FILES):
        return f"tokenizer files ({', '.join(TOKENIZER_FILES)})"
    return None


def _shards_in(index: Path) -> list[str]:
    try:
        return list(read_json(index)["weight_map"].values())
    except (ValueError, KeyError) as error:
        raise InputError(f"{index} is no index of shards: {first_line(error)}") from None


def _cached(name: str, revision: str | None) -> Path | None:
    """None too where a download was interrupted."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config, adapter = (
            try_to_load_from_cache(name, file, revision=revision)
            for file in ("config.json", ADAPTER_FILES[1])
        )
    except ValueError:
        raise InputError(f"The model {name!r} is neither a folder nor a hub name.") from None
    if isinstance(adapter, str) and is_an_adapter(Path(adapter).parent):
        return Path(adapter).parent
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    refuse_unusable(name, folder)
    return None if _lack(folder) else folder


def _download(name: str, revision: str | None) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError, RevisionNotFoundError

    def fetch(*patterns: str) -> Path:
        return Path(
            hub.snapshot_download(
                name, revision=revision, allow_patterns=list(patterns), ignore_patterns=NEVER_FETCHED
            )
        )

    try:
        try:
            # One short request first, so that a machine with no network hears so at once.
            hub.get_hf_file_metadata(
                hub.hf_hub_url(name, "config.json", revision=revision), timeout=HUB_TIMEOUT_SECONDS
            )
        except RemoteEntryNotFoundError:
            hub.hf_hub_download(name, ADAPTER_FILE, revision=revision)
        if is_an_adapter(folder := fetch(*SETTINGS_FILES, CHAT_TEMPLATE, ADAPTER_FILE)):
            return fetch(*TOKENIZER_FILES, *ADAPTER_FILES)
        # A model is refused before its weights are fetched.
        refuse_unusable(name, folder)
        for pattern in WEIGHT_PATTERNS:
            folder = fetch(*TOKENIZER_FILES, pattern)
            if weight_files(folder):
                break
    except InputError:
        raise
    except GatedRepoError:
        raise DownloadError(
            f"The model {name!r} is gated. Accept its terms on its page on the hub, and log in with "
            "`hf auth login` or HF_TOKEN."
        ) from None
    except RevisionNotFoundError:
        raise InputError(f"The model {name!r} has no branch, tag or commit {revision!r}.") from None
    except Exception as error:  # The hub's client and its HTTP library each raise their own kinds.
        raise DownloadError(
            f"The model {name!r} is not a folder, is not cached, and could not be downloaded "
            f"({first_line(error)}). Check the name and the network, or give --model a folder."
        ) from None
    return folder
