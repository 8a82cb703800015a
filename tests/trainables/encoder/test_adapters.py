"""What a merged adapter's head is, and what its labels are called."""

import huggingface_hub
import peft
import pytest
import torch
import transformers

from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model

Classifier = transformers.AutoModelForSequenceClassification


@pytest.fixture
def base(tmp_path, monkeypatch, bert_tiny):
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *_: tmp_path)
    config = transformers.DistilBertConfig(
        dim=8, n_layers=1, n_heads=2, hidden_dim=8, id2label={0: "no", 1: "yes"}
    )
    Classifier.from_config(config).save_pretrained(tmp_path / "base")
    load_tokenizer(bert_tiny)[0].save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def adapter_on(base, task):
    model = Classifier.from_pretrained(base, id2label={0: "yes", 1: "no"})
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type=task, target_modules=["q_lin"])).eval()
    for weight in (each for each in adapted.parameters() if each.requires_grad):
        weight.data.normal_()
    adapted.save_pretrained(base.parent / "adapter")
    return adapted, base.parent / "adapter"


def test_a_head_that_the_adapter_trained_never_takes_the_base_models_label_names(base):
    (adapted, folder), ids = adapter_on(base, "SEQ_CLS"), torch.tensor([[5, 6, 7]])
    merged = Classifier.from_pretrained(locate_model(str(folder)))
    torch.testing.assert_close(merged(ids).logits, adapted(input_ids=ids).logits, rtol=0, atol=1e-4)
    assert merged.config.id2label == {0: "LABEL_0", 1: "LABEL_1"}
    adapted.config.save_pretrained(folder)
    assert Classifier.from_pretrained(locate_model(str(folder))).config.id2label == {0: "yes", 1: "no"}


def test_a_head_that_was_not_saved_stays_missing(base):
    transformers.AutoModel.from_pretrained(base).save_pretrained(base)
    _, loading = Classifier.from_pretrained(
        locate_model(str(adapter_on(base, None)[1])), output_loading_info=True
    )
    assert "classifier.weight" in loading["missing_keys"]
