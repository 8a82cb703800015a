"""A prompt, ours against a padded, batched loop over Transformers: python -m benchmarks.prompts --help

Each side has a process of its own, so that peak memory is its own, and they take turns on the same rows.
"""

import argparse
import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks.limit import DEVICE, now
from trainables.data.request import DataRequest
from trainables.data.tokens import TokenisedRows
from trainables.encoder.sources import locate_model
from trainables.machine.allocator import keep_freed_memory
from trainables.machine.precision import compute_type
from trainables.methods.added.prompt import AddedPrompt
from trainables.producers.in_memory import HeldExamples
from trainables.producers.producer import Materials
from trainables.producers.prompted import Prompted
from tuner.planning.plan import Plan
from tuner.spec.options import StudyOptions

PEERS_BATCH = 16
Scorer = Callable[[pd.DataFrame], np.ndarray]


def plan_of(model: str, precision: str) -> Plan:
    options = {"variants": "asked", "add": {"asked": f"prompt:{model}"}, "set": {"precision": precision}}
    return Plan("ablate", StudyOptions.model_validate(options))


def examples_of(rows: pd.DataFrame) -> HeldExamples:
    return HeldExamples(rows, TokenisedRows([], {"label": np.zeros(1)}))


@cache
def ours(model: str, precision: str) -> Scorer:
    keep_freed_memory()
    plan, nothing = plan_of(model, precision), examples_of(pd.DataFrame())
    given = Materials(
        system=plan.system,
        config=plan.configs[0],
        seed=0,
        model=locate_model(model),
        train=nothing,
        validation=nothing,
        validation_units=np.empty(0),
        metrics=(),
        use_gpu=DEVICE.type == "cuda",
    )
    producer = Prompted(given)
    return lambda rows: producer.probabilities(examples_of(rows))


@cache
def stock(name: str, precision: str) -> Scorer:
    """It pads on the left, computes the last logits alone, and reads each answer's first token."""
    plan, folder = plan_of(name, precision), locate_model(name)
    method, layout = AddedPrompt(plan.configs[0]), plan.system.layout
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=compute_type(precision, DEVICE))
    model, words = model.to(DEVICE), method.answers(layout)
    spelt = [[word.lower(), word.capitalize()] for word in words]
    firsts = [[tokenizer.encode(each, add_special_tokens=False)[0] for each in both] for both in spelt]

    @torch.inference_mode()
    def batch(rows: list[list[str]]) -> torch.Tensor:
        turns = [[{"role": "user", "content": method.filled(layout, words, texts)}] for texts in rows]
        inputs: Any = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        )
        logits = model(**inputs.to(DEVICE), use_cache=False, logits_to_keep=1).logits[:, -1].float().cpu()
        return logits[:, torch.tensor(firsts)].logsumexp(-1).softmax(-1)

    def score(table: pd.DataFrame) -> np.ndarray:
        rows = table[layout.text_names].to_numpy().tolist()
        return torch.cat(
            [batch(rows[at : at + PEERS_BATCH]) for at in range(0, len(rows), PEERS_BATCH)]
        ).numpy()

    return score


def take_turn(side: str, options: argparse.Namespace, rows: pd.DataFrame) -> tuple[float, float, np.ndarray]:
    """The seconds, the peak memory so far in MiB, and the probabilities."""
    torch.set_num_threads(options.threads)
    score = (ours if side == "ours" else stock)(options.model, options.precision)
    started, found = now(), score(rows)
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    peak = torch.cuda.max_memory_allocated() if DEVICE.type == "cuda" else on_host
    return now() - started, peak / 2**20, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="with a chat template")
    parser.add_argument("--data", type=Path, help="a file of syllogisms (default: generated)")
    parser.add_argument("--precision", default="bf16", choices=("fp32", "bf16", "fp16"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rows", type=int, default=144)
    parser.add_argument("--pairs", type=int, default=5)
    options = parser.parse_args()
    system = plan_of(options.model, options.precision).system
    source = DataRequest.of(system, str(options.data or "generated")).read().train
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as one, ProcessPoolExecutor(1, context) as other:
        pairs = [
            [
                pool.submit(take_turn, side, options, rows).result()
                for pool, side in ((one, "ours"), (other, "stock"))
            ]
            for rows in (source.sample(options.rows, random_state=turn) for turn in range(options.pairs))
        ]
    for side, name in enumerate(("ours", "loop")):
        rate = options.rows / median(pair[side][0] for pair in pairs)
        print(f"{name:8}{rate:9.1f} rows/s{pairs[-1][side][1]:8.0f} MiB at the peak")
    ratios = [theirs[0] / mine[0] for mine, theirs in pairs]
    print(f"ratio   {median(ratios):9.2f} ({min(ratios):.2f} to {max(ratios):.2f} over {len(ratios)} pairs)")
    print(f"The probabilities differ by at most {max(abs(a[2] - b[2]).max() for a, b in pairs):.3f}.")


if __name__ == "__main__":
    main()
