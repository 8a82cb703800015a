"""Builds a system's classifier, and saves and loads a finished one."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

from search_spaces import System, TrainingConfig
from search_spaces.layout import Shape
from trainables.classifier import Classifier, own_random_stream
from trainables.encoder.encoder import Encoder
from trainables.encoder.kinds import Token, token_read
from trainables.encoder.loading import load_backbone
from trainables.encoder.sources import SETTINGS_FILES, TOKENIZER_FILES
from trainables.files import follow_umask, read_json, write_json
from trainables.training.card import MODEL_CARD, MODEL_FORMAT, ModelCard

HEADS = "heads.safetensors"
README = """# A model kept by debias-tune

```python
from tuner.api import load_model

print(load_model("PATH_OF_THIS_FOLDER").predict(rows))  # a data frame, or a list of texts or of pairs
```

From a shell: `debias-tune predict PATH_OF_THIS_FOLDER FILE --output labels.json`.

**Do not give this folder to Transformers' `pipeline`.** It holds the fine-tuned encoder, with the head
in a file of its own, so `pipeline` would draw a random head and give random answers. For a model that
`pipeline` loads, run `debias-tune export PATH_OF_THIS_FOLDER NEW_FOLDER`.
"""


def build_classifier(system: System, config: TrainingConfig, seed: int, checkpoint: Path) -> Classifier:
    model = _assemble(system, config, seed, checkpoint, token_read(checkpoint))
    model.encoder.refuse_if_blind()
    return model


def save_classifier(
    model: Classifier,
    checkpoint: Path,
    folder: Path,
    system: str,
    fitted: Mapping[str, Any],
    shape: Shape | None = None,
) -> None:
    folder.mkdir()
    for name in (*SETTINGS_FILES, *TOKENIZER_FILES):
        if (checkpoint / name).is_file():
            shutil.copyfile(checkpoint / name, folder / name)
    model.encoder.save(folder)
    weights = model.state_dict().items()
    save_file({name: tensor for name, tensor in weights if not name.startswith("encoder.")}, folder / HEADS)
    (folder / "README.md").write_text(README, "utf-8")
    card = ModelCard(
        format=MODEL_FORMAT,
        system=system,
        config=model.config.stored(),
        seed=model.seed,
        fitted=json.loads(json.dumps(fitted)),
        token=model.encoder.token,
        shape=shape,
    )
    write_json(folder / MODEL_CARD, card.as_json())
    follow_umask(folder)


def load_classifier(system: System, config: TrainingConfig, seed: int, folder: Path) -> Classifier:
    model = _assemble(
        system, config, seed, folder, ModelCard.model_validate(read_json(folder / MODEL_CARD)).token
    )
    model.load_state_dict(model.encoder.state_dict(prefix="encoder.") | load_file(folder / HEADS))
    return model


def _assemble(system: System, config: TrainingConfig, seed: int, folder: Path, token: Token) -> Classifier:
    # Weights that the checkpoint lacks, such as a pooler, are drawn at random.
    with own_random_stream(seed, "encoder"):
        encoder = Encoder(load_backbone(folder), config.plain_path, token)
    return system.classifier_class().for_config(config)(encoder, config, len(system.layout.classes), seed)
