"""What a competent user would write instead: the stock Trainer, with dynamic padding and fused AdamW."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers
from torch import nn
from torch.nn import functional

from benchmarks.limit import DEVICE
from trainables.acda.losses import contrastive_loss
from trainables.encoder.kinds import token_read
from trainables.encoder.loading import load_backbone
from trainables.losses import ReverseGradient, focal_loss
from trainables.machine.precision import compute_type
from trainables.mlaci.classifier import feature_layers
from trainables.mlaci.heads import authors_head, gelu_head
from trainables.recipe import Recipe


class StockMlaci(nn.Module):
    def __init__(self, checkpoint: Path, config: Any) -> None:
        super().__init__()
        self.settings, self.encoder = config, load_backbone(checkpoint)
        self.reads_the_last = token_read(checkpoint) == "last"
        if config.uses_lora:
            import peft

            adapters = peft.LoraConfig(
                r=config.lora_rank, lora_alpha=config.lora_alpha, target_modules="all-linear"
            )
            self.encoder = peft.get_peft_model(
                self.encoder.to(compute_type(config.precision, DEVICE)), adapters
            )
        depth, width = self.encoder.config.num_hidden_layers, self.encoder.config.hidden_size
        self.layers = feature_layers(depth) if config.multilayer else (depth,)
        build = authors_head if config.authors_widths else gelu_head
        self.head, self.adversary = (
            build(width * len(self.layers), config.authors_widths or (width,), 2, config.dropout)
            for _ in range(2)
        )

    def forward(self, input_ids: Any, attention_mask: Any, labels: Any, plausible: Any) -> dict[str, Any]:
        config = self.settings
        states = self.encoder(
            input_ids, attention_mask=attention_mask, output_hidden_states=True
        ).hidden_states
        read = (
            (torch.arange(len(input_ids)), attention_mask.sum(1) - 1)
            if self.reads_the_last
            else (slice(None), 0)
        )
        features = torch.cat([states[layer][read] for layer in self.layers], dim=-1)
        logits = self.head(features)
        loss = focal_loss(logits, labels, config.focal_gamma * config.focal_loss)
        if config.adversary_lambda:
            guess = self.adversary(ReverseGradient.apply(features, config.adversary_lambda))
            loss = loss + config.adversary_lambda * functional.cross_entropy(guess, plausible)
        return {"loss": loss, "logits": logits}


class StockAcda(nn.Module):
    def __init__(self, checkpoint: Path, config: Any) -> None:
        super().__init__()
        self.alpha = config.alpha
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            checkpoint, num_labels=3, use_kernels=False
        )

    def forward(
        self, input_ids: Any, attention_mask: Any, labels: Any, bundle: Any, token_type_ids: Any = None
    ) -> dict[str, Any]:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        output = self.model(input_ids, attention_mask=attention_mask, labels=labels, **types)
        loss = self.alpha * output.loss + (1 - self.alpha) * contrastive_loss(output.logits, labels, bundle)
        return {"loss": loss, "logits": output.logits}


MODELS = {"mlaci": StockMlaci, "acda": StockAcda}


def examples(recipe: Recipe, rows: pd.DataFrame, tokenizer: Any) -> list[dict[str, Any]]:
    encoded = tokenizer(*recipe.texts(rows, {}), truncation=True, max_length=recipe.config.max_length)
    return pd.DataFrame({**encoded, **recipe.columns(rows, {})}).to_dict("records")  # type: ignore[return-value]


def trainer(
    model: nn.Module, config: Any, tokenizer: Any, folder: str, arguments: dict[str, Any], **parts: Any
) -> Any:
    dtype = compute_type(config.precision, DEVICE)
    settings: dict[str, Any] = {
        "per_device_train_batch_size": config.rows_per_step,
        "per_device_eval_batch_size": 64,
        "learning_rate": config.learning_rate,
        "weight_decay": config.weight_decay,
        "warmup_steps": config.warmup_ratio,
        "optim": "adamw_torch_fused",
        "use_cpu": not torch.cuda.is_available(),
        "bf16": dtype == torch.bfloat16,
        "fp16": dtype == torch.float16,
        "save_strategy": "no",
        "logging_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "dataloader_pin_memory": torch.cuda.is_available(),
        "label_names": ["labels"],
    }
    built = transformers.Trainer(
        model,
        transformers.TrainingArguments(folder, **settings | arguments),
        transformers.DataCollatorWithPadding(tokenizer),
        **parts,
    )
    built.remove_callback(transformers.PrinterCallback)
    return built
