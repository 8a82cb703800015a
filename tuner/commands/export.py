"""`export`: writes a kept model as a stock Transformers sequence classifier."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch

from analysis.report.card import variant_figures
from analysis.report.render.table import markdown_text
from analysis.study.names import plain_name
from search_spaces import InputError
from trainables.classifier import is_a_users
from trainables.encoder.loading import load_tokenizer
from trainables.files import atomically, follow_umask
from trainables.inference import infer
from trainables.recipe import Recipe
from trainables.training.exporting import NotStock, refuse_if_unlike, stock_classifier
from trainables.worker.results import RECORD
from tuner.commands.catalogue import ExportOptions
from tuner.commands.models import LOST_IN_TUNING, Origin, named_model
from tuner.console.terminal import Terminal
from tuner.loaded_model import LoadedModel
from tuner.planning.systems import BUILT_IN
from tuner.store.records import RunRecord
from tuner.store.store import read_document

PROBES = [
    "All oaks are trees. All trees are plants. So all oaks are plants.",
    "Nobody liked it, sadly!",
    "Yes.",
    # Too long for most models, alone and as a pair.
    "So it went on. " * 110,
    "It had no end at all. " * 120,
]
CARD = """---
library_name: transformers
pipeline_tag: text-classification
---

# A text classifier

`{encoder}`, fine-tuned with debias-tune's `{system}` system at seed {seed}. Its labels are {labels}.

```python
from transformers import pipeline

classify = pipeline("text-classification", model="PATH_OF_THIS_FOLDER")
print(classify({example}, truncation=True))
```

Give `truncation=True`: it was trained and scored on the first {limit} tokens. Its texts were also stripped,
had runs of white space made one space, and were in Unicode's composed form (NFC).

## Training
{figures}
```json
{settings}
```
"""


def run(options: ExportOptions) -> int:
    (model, origin), target = named_model(options.model, options.out, Terminal()), options.folder
    # The folder is replaced as a whole, which would strand a shell that is in it.
    if target.exists() and (not target.is_dir() or any(target.iterdir()) or target.samefile(".")):
        raise InputError(f"{target} exists already. Name a new folder.")
    trained_with, model.config = model.config, model.config.model_copy(update={"precision": "fp32"})
    layout, tokenizer = model.system.layout, model.preparer.tokenizer
    tokenizer.model_max_length = min(model.config.max_length, model.preparer.encoder_limit)
    labels = list(map(layout.name_of, layout.classes))
    try:
        texts, logits = _probed(model)
        stock = stock_classifier(model.classifier, model.checkpoint, labels, tokenizer)
        model.config = trained_with
        with atomically(target.resolve()) as draft:
            stock.save_pretrained(draft)
            tokenizer.save_pretrained(draft)
            # As `pipeline` will load it.
            refuse_if_unlike(stock, load_tokenizer(draft)[0], texts, logits)
            card = _model_card(model, origin, labels, tokenizer.model_max_length)
            (draft / "README.md").write_text(card, "utf-8")
            follow_umask(draft)
    except NotStock as why:
        raise InputError(
            f"{model.folder} cannot be a stock classifier: {why}. Nothing was written. To use it from "
            f"Python: tuner.api.load_model({str(model.folder)!r}).predict(rows)"
        ) from None
    Terminal().result(
        f'Wrote {target}. Load it with transformers.pipeline("text-classification", {str(target)!r}), '
        "and call that with truncation=True."
    )
    return 0


def _probed(model: LoadedModel) -> tuple[list[list[str]], torch.Tensor]:
    """A few texts, with the model's logits for them."""
    names, recipe = model.system.layout.text_names, model.preparer.recipe
    classifier = model.classifier.cpu()
    # A few texts cannot show that a user's code leaves every text alone.
    own = getattr(recipe, "own", recipe)
    is_own_code = type(own).texts is not Recipe.texts or is_a_users(classifier.forward)
    if model.described.system not in BUILT_IN.values() and is_own_code:
        raise NotStock("its system has its own way to read a text")
    rows = pd.DataFrame({name: PROBES[number:] + PROBES[:number] for number, name in enumerate(names)})
    texts = [rows[name].tolist() for name in names]
    if recipe.texts(rows, model.described.fitted) != texts:
        raise NotStock("it rewrites or drops a text before the encoder reads it")
    return texts, infer(classifier, model.preparer.in_memory(rows)).logits


def _model_card(model: LoadedModel, origin: Origin | None, labels: list[str], limit: int) -> str:
    is_pair, record = (
        len(model.system.layout.texts) > 1,
        read_document(model.folder.parent / RECORD, RunRecord),
    )
    name = model.config.model
    encoder = Path(name).name if name.startswith((".", "/", "~")) else name
    settings = model.config.model_dump(mode="json", exclude={"model", *model.config.inert_fields()})
    return CARD.format(
        encoder=encoder,
        system=model.system.name,
        seed=record.seed if record else model.described.seed,
        labels=", ".join(f"`` {label} ``" if "`" in label else f"`{label}`" for label in labels),
        example='{"text": "The first text.", "text_pair": "The second."}' if is_pair else '"A text."',
        limit=limit,
        figures="".join(f"\n{part}\n" for part in _training(record, origin) if part),
        settings=json.dumps(settings, indent=1),
    )


def _training(record: RunRecord | None, origin: Origin | None) -> Iterator[str]:
    if record:
        yield markdown_text(f"Its training rows came from the data named {plain_name(record.data)}.")
    if origin:
        if origin.is_final:
            yield "It is the final run of a cross-validated study, whose runs each left out a fold."
        if (method := origin.point.method) and method.sentence:
            yield markdown_text(f"For {origin.point.variant}, {method.sentence}.")
        yield markdown_text(origin.unfitness)
        yield (
            markdown_text(LOST_IN_TUNING)
            if origin.has_lost
            else variant_figures(origin.results, origin.point.row)
        )
