"""The names of sets, settings and sources."""

import re

TRAIN, VALIDATION, HELD_OUT = "train", "validation", "held_out"
GENERATED = "generated (synthetic, not the paper's data)"
# Columns that stand beside the metrics in a study's data frames.
RESERVED_NAMES = """accuracy key keys variant model seed fold chosen tuned origin base status objective
value evaluation steps epoch best_epoch report_epoch train_examples train_seconds
train_loss train_accuracy first_stage_steps first_stage_seconds kept_model truncated_shares""".split()


def short(value: object) -> str:
    """A setting's value, as in a variant's name."""
    return f"{value:.10g}" if isinstance(value, float) else str(value).lower()


def plain_name(source: str) -> str:
    """Of a model or of data, for a paper: the last part of its path that says something."""
    if source == GENERATED:
        return "synthetic data"
    parts = [
        re.sub(r"(\.(jsonl?|ndjson|[ct]sv|txt|parquet|xlsx|gz))+$", "", part) for part in source.split("/")
    ]
    telling = [part for part in parts if not re.fullmatch(r"\.*|~|train|model|snapshots|[0-9a-f]{20,}", part)]
    return telling[-1] if telling else "the given files"
