"""Builds a system's classifier, and saves and loads a finished one."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from search_spaces import System, TrainingConfig
from search_spaces.layout import Shape
from trainables.classifier import Classifier, own_random_stream
from trainables.encoder.encoder import Encoder
from trainables.encoder.kinds import Token, token_read
from trainables.encoder.loading import load_backbone
from trainables.encoder.sources import SETTINGS_FILES, TOKENIZER_FILES, identity_of
from trainables.files import follow_umask, read_json, write_json
from trainables.training.model_file import MODEL_FILE, MODEL_FORMAT, Base, ModelFile
from trainables.training.model_migrations import from_format_1
from trainables.training.trained_weights import load_trained_weights, trained_weights
from trainables.training.transforms import transforms_of

HEADS = "heads.safetensors"
README = """# A model kept by debias-tune

```python
from tuner.api import load_model

print(load_model("PATH_OF_THIS_FOLDER").predict(rows))  # a data frame, or a list of texts or of pairs
```

From a shell: `debias-tune predict PATH_OF_THIS_FOLDER FILE --output labels.json`.

Transformers' `pipeline` fails on this folder, because the head is in a file of its own. `AutoModel` loads
the encoder, if all of it was fine-tuned. For a model that `pipeline` loads, run
`debias-tune export PATH_OF_THIS_FOLDER NEW_FOLDER`.
"""


def build_classifier(system: System, config: TrainingConfig, seed: int, checkpoint: Path) -> Classifier:
    model = _around(_encoder(config, seed, checkpoint, token_read(checkpoint)), system, config, seed)
    model.encoder.refuse_if_blind()
    return model


def save_classifier(
    model: Classifier,
    checkpoint: Path,
    folder: Path,
    system: str,
    fitted: Mapping[str, Any],
    shape: Shape | None = None,
    headers: Mapping[str, str] | None = None,
    base: Base | None = None,
) -> None:
    """`base` names the checkpoint, for a model that leaves it as it is. By default its path does."""
    for transform in transforms_of(model.config):
        transform.before_saving(model)
    folder.mkdir()
    if model.config.keeps_the_base_model:
        own, base = (
            trained_weights(model),
            base or Base(name=str(checkpoint), identity=identity_of(checkpoint)),
        )
    else:
        own, base = _save_encoder(model, checkpoint, folder), None
    save_file(
        {name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in own.items()},
        folder / HEADS,
    )
    (folder / "README.md").write_text(README, "utf-8")
    described = ModelFile(
        format=MODEL_FORMAT,
        system=system,
        config=model.config.stored(),
        seed=model.seed,
        fitted=json.loads(json.dumps(fitted)),
        token=model.encoder.token,
        shape=shape,
        headers=dict(headers or {}),
        base=base,
    )
    write_json(folder / MODEL_FILE, described.model_dump(mode="json", exclude=None if base else {"base"}))
    follow_umask(folder)


def _save_encoder(model: Classifier, checkpoint: Path, folder: Path) -> dict[str, torch.Tensor]:
    """As an ordinary checkpoint. Returns the model's other tensors."""
    for name in (*SETTINGS_FILES, *TOKENIZER_FILES):
        if (checkpoint / name).is_file():
            shutil.copyfile(checkpoint / name, folder / name)
    own = {f"encoder.{name}": tensor for name, tensor in model.encoder.save(folder, checkpoint).items()}
    # With no labels, `pipeline` fails. With any, it would draw a random head and answer.
    write_json(folder / "config.json", read_json(folder / "config.json") | {"id2label": {}, "label2id": {}})
    return own | {name: each for name, each in model.state_dict().items() if not name.startswith("encoder.")}


def load_classifier(
    system: System, config: TrainingConfig, seed: int, folder: Path, base: Path | None = None
) -> Classifier:
    """`base` is where its base model is, if it needs one and that is known."""
    described = ModelFile.model_validate(read_json(folder / MODEL_FILE))
    if described.base:
        encoder = _encoder(config, seed, base or described.checkpoint(folder), described.token)
        model = _around(encoder, system, config, seed)
        load_trained_weights(model, load_file(folder / HEADS))
        return model
    encoder = _encoder(config, seed, folder, described.token)
    # A classifier may draw some of its encoder's weights anew as it is built.
    trained = {name: tensor.clone() for name, tensor in encoder.state_dict(prefix="encoder.").items()}
    model = _around(encoder, system, config, seed)
    trained |= load_file(folder / HEADS)
    wanted = model.state_dict()
    if described.format == 1:
        trained |= from_format_1(encoder, folder)
    model.load_state_dict(
        {
            name: tensor
            for name, tensor in trained.items()
            if name in wanted or not name.startswith("encoder.")
        }
    )
    return model


def moved(model: Classifier, device: torch.device) -> Classifier:
    for transform in transforms_of(model.config):
        transform.before_moving(model, device)
    return model.to(device)


def _encoder(config: TrainingConfig, seed: int, folder: Path, token: Token) -> Encoder:
    # Weights that the checkpoint lacks, such as a pooler, are drawn at random.
    with own_random_stream(seed, "encoder"):
        encoder = Encoder(load_backbone(folder), token)
        for transform in transforms_of(config):
            transform.on_loading(encoder, config)
    return encoder


def _around(encoder: Encoder, system: System, config: TrainingConfig, seed: int) -> Classifier:
    return system.classifier_class().for_config(config)(encoder, config, len(system.layout.classes), seed)
