"""Predicts with a sequence classifier's own head, as Transformers' `pipeline` does."""

import numpy as np
import torch
import transformers

from trainables.data.tokens import batches_of_one_length
from trainables.methods.added.pretrained import AddedClassifier
from trainables.producers.as_it_is import AsItIs
from trainables.producers.producer import Examples, Materials


class Pretrained(AsItIs):
    auto_class = transformers.AutoModelForSequenceClassification

    def __init__(self, given: Materials) -> None:
        super().__init__(given, "auto")
        meanings = AddedClassifier(given.config).classes_of_its_labels(self.layout, given.model)
        # [its labels, the classes]. The labels of one class add up.
        self._means = np.array([[meaning == each for each in self.layout.classes] for meaning in meanings])

    @torch.no_grad()
    def probabilities(self, examples: Examples) -> np.ndarray:
        texts = [examples.table[name].tolist() for name in self.layout.text_names]
        encoded = self.tokenizer(*texts, truncation=True, max_length=self.limit)
        self.truncated[id(examples)] = float(
            np.mean([len(ids) > self.limit for ids in self.tokenizer(*texts)["input_ids"]])
        )
        logits = torch.empty(len(examples.table), len(self._means), dtype=torch.float64)
        for batch in batches_of_one_length(
            np.array(list(map(len, encoded["input_ids"]))), self.tokens_per_batch
        ):
            # A decoder that has no padding token refuses a batch of several rows.
            for rows in [batch] if self.model.config.pad_token_id is not None else batch[:, None]:
                inputs = {
                    name: torch.tensor([values[row] for row in rows], device=self.device)
                    for name, values in encoded.items()
                }
                logits[rows] = self.model(**inputs).logits.cpu().double()
        kept = np.flatnonzero(self._means.any(axis=1)).tolist()
        return logits[:, kept].softmax(-1).numpy() @ self._means[kept]
