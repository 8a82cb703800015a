"""LoRA and a frozen encoder: what trains, what is stored, and what `export` makes of it."""

import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers

from search_spaces import InputError, TrainingConfig
from search_spaces.classify import ClassifyConfig
from tests.small_models import ROWS, small, with_a_head
from tests.support import MLACI, finish, make_loop
from tests.tuner.added import small_language_model
from tests.tuner.as_a_user import in_process
from tests.tuner.without_ray import study
from trainables.classifier import Batch
from trainables.encoder.encoder import Encoder
from trainables.encoder.loading import load_backbone
from trainables.encoder.sources import locate_model
from trainables.inference import infer
from trainables.training.kept_model import moved
from tuner.api import load_model
from tuner.contract import SystemContract

PLAIN = dict(MLACI.toggles) | {"learning_rate": 5e-3, "dropout": 0}
CPU = torch.device("cpu")


@pytest.mark.parametrize("kind", ["llama", "gpt2", "modernbert", "xlm-roberta"])
def test_lora_has_the_gradients_of_stock_peft_in_float64(tmp_path, kind):
    loop = make_loop(MLACI, ROWS[:32], small(kind, tmp_path), lora_rank=4, lora_alpha=6, **PLAIN)
    ours, batch = loop.model.double().eval(), Batch.of(loop.rows, np.arange(8), CPU)
    assert ours.encoder.packed == (kind == "llama")
    config = peft.LoraConfig(
        r=4,
        lora_alpha=6,
        target_modules="all-linear",
        exclude_modules=["pooler.dense"] if kind == "xlm-roberta" else None,
        fan_in_fan_out=kind == "gpt2",
    )
    stock = peft.get_peft_model(load_backbone(tmp_path), config).double().eval()
    adapters = {
        name: weight for name, weight in stock.base_model.model.named_parameters() if weight.requires_grad
    }
    trained = {
        name: weight for name, weight in ours.encoder.backbone.named_parameters() if weight.requires_grad
    }
    assert adapters.keys() == trained.keys()
    for name, weight in trained.items():
        adapters[name].data.copy_(weight.data.normal_(0, 0.1))
    head = deepcopy(ours.head)
    ours.loss(ours(batch), batch).backward()
    for ids, label in zip(
        np.split(batch.sequences.ids, batch.sequences.offsets[1:-1]), batch.columns["label"], strict=True
    ):
        features = stock(input_ids=torch.from_numpy(ids)[None]).last_hidden_state[
            :, -(ours.encoder.token == "last")
        ]
        (torch.nn.functional.cross_entropy(head(features), label[None]) / 8).backward()
    for name, weight in trained.items():
        # Some of these models take their softmax or their norms in float32.
        torch.testing.assert_close(weight.grad, adapters[name].grad, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("settings", [{"lora_rank": 2}, {"freeze_encoder": True}], ids=str)
def test_a_checkpoint_holds_only_what_trains_and_resumes_bit_for_bit(settings):
    def start():
        return make_loop(MLACI, ROWS[:48], epochs=2, report_epoch="best", **PLAIN | settings)

    unbroken, stopped, resumed = finish(start()), start(), start()
    stopped.advance(float("inf")), stopped.advance(0)
    state = deepcopy(stopped.state_dict())
    for weights in (state["stepper"]["model"], state["best_weights"]):
        assert {name for name in weights if name.startswith("encoder.") and "lora_" not in name} == set()
    resumed.load_state_dict(state)
    assert torch.equal(*(infer(each.model, each.rows).logits for each in (unbroken, finish(resumed))))


def test_frozen_weights_are_held_in_the_compute_precision():
    loop = make_loop(
        MLACI, ROWS[:16], adapt=lambda model: moved(model, CPU), lora_rank=2, precision="bf16", **PLAIN
    )
    matrices = [weight for weight in finish(loop).model.parameters() if weight.dim() == 2]
    assert {(each.requires_grad, each.dtype) for each in matrices} == {
        (True, torch.float32),
        (False, torch.bfloat16),
    }


def test_a_frozen_encoder_reads_each_row_once_and_trains_as_the_plain_path_does(monkeypatch):
    rows, compute = [], Encoder.compute
    monkeypatch.setattr(
        Encoder, "compute", lambda self, s, layers: (rows.append(len(s.lengths)), compute(self, s, layers))[1]
    )
    settings = PLAIN | {"freeze_encoder": True, "epochs": 3, "report_epoch": "last", "accumulation_steps": 1}
    # In float32, Adam magnifies the rounding of a gradient that is nearly 0.
    settings["adapt"] = lambda model: model.double()
    fast = finish(make_loop(MLACI, ROWS[:48], **settings))
    assert sum(rows) == 48
    plain = finish(make_loop(MLACI, ROWS[:48], plain_path=True, **settings))
    torch.testing.assert_close(
        *(infer(each.model, each.rows).logits for each in (fast, plain)), rtol=0, atol=1e-6
    )


def test_a_system_s_own_field_of_such_a_name_keeps_its_meaning_and_its_key():
    class Own(ClassifyConfig):
        freeze_encoder: bool = True
        lora_alpha: float = 8

    assert not Own().keeps_the_base_model and Own(lora_alpha=4).deciding_fields() == {"lora_alpha": 4}
    assert TrainingConfig(lora_alpha=4).deciding_fields() == {}


@pytest.mark.slow
class TestEveryBaselineWithLora(SystemContract):
    system, rows = "classify", 40
    settings = {"epochs": 2, "lora_rank": 2}  # noqa: RUF012


def exported_and_kept(tmp_path, capsys, model, texts, **options):
    """The probabilities that `pipeline` gives in batches, and those of the kept model."""
    rows = pd.DataFrame(texts).assign(label=ROWS["label"][:40].map({True: "yes", False: "no"}))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    options = {"variants": "erm", "seeds": "1", "out": tmp_path / "runs"} | options
    (run,) = study(system="classify", data=tmp_path / "rows.csv", model=model, **options)["runs"]
    assert "`export` will not" not in capsys.readouterr().err
    in_process(capsys, "export", run["model"], tmp_path / "stock")
    given = pd.DataFrame(texts).to_dict("records")
    scores = transformers.pipeline("text-classification", str(tmp_path / "stock"))(
        given, top_k=None, truncation=True, batch_size=7
    )
    theirs = [next(each["score"] for each in row if each["label"] == "yes") for row in scores]
    return theirs, load_model(run["model"]).predict(rows)["probabilities_yes"], Path(run["model"])


@pytest.mark.parametrize(
    ("kind", "rank", "is_a_pair"),
    [
        ("distilbert", 0, False),
        ("modernbert", 2, True),
        ("llama", 2, True),
        ("gpt2", 2, False),
        ("qwen2", 0, True),
    ],
)
def test_an_export_agrees_with_the_kept_model_in_pipeline(tmp_path, capsys, kind, rank, is_a_pair):
    texts = {"text": ROWS["syllogism"][:40].tolist()} | (
        {"text_pair": ROWS["syllogism"][40:80].tolist()} if is_a_pair else {}
    )
    (tmp_path / "model").mkdir()
    settings = {"lora_rank": rank, "learning_rate": 0.01, "epochs": 6}
    theirs, ours, _ = exported_and_kept(
        tmp_path, capsys, small(kind, tmp_path / "model"), texts, set=settings
    )
    assert np.allclose(theirs, ours, rtol=0, atol=1e-4) and ours.std() > 1e-3


def test_a_kept_lora_model_is_small_and_refuses_a_base_that_has_changed(tmp_path, capsys, bert_tiny):
    base, texts = shutil.copytree(bert_tiny, tmp_path / "base"), {"text": ROWS["syllogism"][:40].tolist()}
    theirs, ours, kept = exported_and_kept(
        tmp_path, capsys, base, texts, variants="dfr", set={"lora_rank": 8, "learning_rate": 0.01}
    )
    assert np.allclose(theirs, ours, rtol=0, atol=1e-4)
    assert (
        sum(file.stat().st_size for file in kept.iterdir())
        < 0.05 * (base / "model.safetensors").stat().st_size
    )
    with pytest.raises((OSError, ValueError)):
        transformers.pipeline("text-classification", str(kept))
    (base / "vocab.txt").write_text((base / "vocab.txt").read_text().replace("\nyes\n", "\nyep\n"))
    with pytest.raises(InputError, match="Its files have changed"):
        load_model(kept).predict(["yes"])


@pytest.mark.parametrize(
    ("kind", "options"),
    [("mpnet", {}), ("gpt2", {"variants": "dfr"}), ("distilbert", {"set": {"stock_head": False}})],
)
def test_a_model_that_cannot_be_exported_is_said_to_be_so_before_it_trains(tmp_path, capsys, kind, options):
    (tmp_path / "model").mkdir()
    data = ROWS[:40].rename(columns={"syllogism": "text"})
    data.to_csv(tmp_path / "rows.csv")
    options = {"system": "classify", "variants": "erm", "seeds": "1", "out": tmp_path / "runs"} | options
    (run,) = study(data=tmp_path / "rows.csv", model=small(kind, tmp_path / "model"), **options)["runs"]
    assert "`export` will not" in capsys.readouterr().err.partition("[1/")[0]
    assert "cannot be a stock" in in_process(capsys, "export", run["model"], tmp_path / "stock", status=2).err


@pytest.mark.parametrize(
    ("task", "auto_class"),
    [
        ("CAUSAL_LM", "AutoModelForCausalLM"),
        ("SEQ_CLS", "AutoModelForSequenceClassification"),
        (None, "AutoModel"),
    ],
)
def test_an_adapter_folder_is_its_base_model_with_the_adapter_merged(tmp_path, monkeypatch, task, auto_class):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path / "assets")
    (tmp_path / "base").mkdir()
    base = with_a_head("llama", tmp_path / "base", "AutoModelForCausalLM")
    model = getattr(transformers, auto_class).from_pretrained(
        base, **({"num_labels": 3} if task == "SEQ_CLS" else {})
    )
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type=task, r=2, init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "adapter")
    folder, ids = locate_model(str(tmp_path / "adapter")), torch.tensor([[5, 6, 7]])
    torch.testing.assert_close(
        getattr(transformers, auto_class).from_pretrained(folder)(ids)[0],
        adapted(input_ids=ids)[0],
        rtol=0,
        atol=1e-4,
    )
    assert locate_model(str(tmp_path / "adapter")) == folder


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("targets", [["lm_head"], ["embed_tokens"], ["lm_head", "embed_tokens"]])
def test_an_adapter_of_a_tied_layer_changes_that_layer_alone(tmp_path, monkeypatch, targets):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path / "assets")
    base = small_language_model(tmp_path / "base", tie_word_embeddings=True)
    model = transformers.AutoModelForCausalLM.from_pretrained(base)
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=2, init_lora_weights=False, target_modules=targets)
    adapted, ids = peft.get_peft_model(model, config), torch.tensor([[15, 16, 17]])
    adapted.save_pretrained(tmp_path / "adapter")
    merged = transformers.AutoModelForCausalLM.from_pretrained(locate_model(str(tmp_path / "adapter")))
    torch.testing.assert_close(merged(ids).logits, adapted(ids).logits, rtol=1e-4, atol=1e-4)


def test_an_adapter_has_its_base_models_chat_template_as_it_is_now(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path / "assets")
    base = small_language_model(tmp_path / "base")
    model = transformers.AutoModelForCausalLM.from_pretrained(base)
    peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", r=2)).save_pretrained(
        tmp_path / "adapter"
    )
    for template in ("one", "another"):
        (base / "chat_template.jinja").write_text(template)
        assert (locate_model(str(tmp_path / "adapter")) / "chat_template.jinja").read_text() == template
