"""Runs the studies of docs/results.md, and resumes them: python -m benchmarks.results --help"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

ROBERTA = "--model FacebookAI/roberta-base --set precision=bf16 --keep-models none"
SYLLOGISMS = "--data {data}/semeval/train.json"
BY_WORST_GROUP = "--system classify --metric worst_group_accuracy"
# Studies that share a comparison have seeds of their own, or the later could not be planned.
STUDIES = {
    "table3": f"ablate --profile paper {ROBERTA} {SYLLOGISMS} --seeds 42-44 "
    "--variants full,no_adversarial,vanilla",
    "edos": "ablate --system classify --profile gpu --data {data}/edos --column label=label_sexist --test "
    f"--metric macro_f1 --variants erm --seeds 42 {ROBERTA}",
    "mlaci-parts": f"ablate {SYLLOGISMS} --folds 5 --margin 3 --seeds 101-103",
    "mlaci-lambda": f"sweep {SYLLOGISMS} --folds 5 --margin 3 --seeds 111-113",
    "mlaci-baselines": f"ablate {SYLLOGISMS} --variants full,baselines --folds 5 --margin 3 --seeds 121-123",
    "acda": "ablate --system acda --data {data}/snli --eval snli_hard={data}/challenge/snli_hard.jsonl.gz "
    "--variants baseline_same_steps,full,baselines --reference baseline_same_steps "
    "--set max_train_examples=5000 --set epochs=1 --seeds 131-135",
    "stormfront": f"ablate {BY_WORST_GROUP} --data {{data}}/stormfront --fold-by user --folds 3 "
    "--group identity=words:@{data}/stormfront/identity_words.txt --variants baselines,more_baselines "
    "--seeds 141-145",
    "formal": f"ablate {SYLLOGISMS} --eval pilot={{data}}/semeval/pilot.json --variants formal,vanilla "
    "--model sentence-transformers/all-MiniLM-L6-v2 --seeds 151-155",
    "imdb": "ablate --system classify --data {data}/imdb --test --column text=Text --column label=Sentiment "
    "--variants erm --seeds 161-165 --add smooth=loss:examples.losses:smoothed "
    "--add tfidf=function:examples.tfidf:fit_and_predict --fixed tfidf "
    "--add sst2=pretrained:distilbert/distilbert-base-uncased-finetuned-sst-2-english "
    "--add smol=prompt:HuggingFaceTB/SmolLM2-135M-Instruct",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Further options go to each study.")
    parser.add_argument("data", type=Path, help="a folder with the sets that docs/results.md lists")
    parser.add_argument("--only", action="append", choices=STUDIES, help="default: all")
    parser.add_argument("--out", default="runs")
    options, further = parser.parse_known_args()
    program = [sys.executable, "-m", "tuner"]
    for name in options.only or STUDIES:
        words = [word.format(data=options.data) for word in shlex.split(STUDIES[name])]
        subprocess.run(
            [*program, *words, "--planned", "--name", name, "--out", options.out, *further], check=True
        )
        if "--dry-run" not in further:
            subprocess.run([*program, "report", name, "--out", options.out], check=True)


if __name__ == "__main__":
    main()
