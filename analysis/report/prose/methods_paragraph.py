"""Describes what a study did, for a paper's methods section."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pandas as pd

from analysis.groups import in_a_group, memberships, names_of
from analysis.metrics.counts import NO_GROUP
from analysis.report.cells import in_words
from analysis.report.prose.citations import Citations
from analysis.report.prose.groups import groups_by_rules, missing_groups_notes
from analysis.report.prose.methods_protocol import MOST_DESCRIBED, protocol_sentences
from analysis.report.prose.reservations import repeated_rows, shared_rows, truncated_shares
from analysis.results import Results
from analysis.study.names import GENERATED, HELD_OUT, VALIDATION, plain_name, short
from analysis.study.points import CLASSES_ONLY, PointRecord
from analysis.study.study import Study

SYSTEMS = {"mlaci": "MLA-CI", "acda": "acda"}
DATA, HANS_ROWS = ("semeval", "snli", "mnli"), 30_000
NAMED_OTHERWISE = ("model", "method", "wordnet", "added", "lora_rank", "lora_alpha", "freeze_encoder")
NEAR_COPIES = (
    "Near copies are texts that differ in one span of at most two words, or whose sets of words have a "
    "Jaccard index of at least 0.6, as found by MinHash."
)
# Said in a sentence of their own, or of no use to a reader.
GENERAL = set(
    "model epochs learning_rate batch_size accumulation_steps weight_decay warmup_ratio max_grad_norm "
    "max_length dropout max_train_examples report_epoch precision plain_path method wordnet".split()
)


def methods_paragraph(results: Results, cite: Citations) -> str:
    """With the marks of `Citations` in it."""
    usual = results.study.usual_point
    sentences = chain(
        _data(results, usual, cite),
        _variants(results, usual, cite),
        _training(results, usual, cite),
        _groups(results),
        protocol_sentences(results, cite),
        _compute(results),
    )
    return " ".join(sentences)


def _data(results: Results, usual: PointRecord, cite: Citations) -> Iterator[str]:
    study, sizes = results.study, results.study.data.sizes

    def rows_of(name: str, size: int) -> str:
        # Only its name can say which public set a file is. Hans may be the user's.
        words = set(re.split(r"[^a-z]+", plain_name(name).lower().replace("multi_nli", "mnli")))
        known = words & {*DATA, *(["hans"] if size == HANS_ROWS else [])}
        known |= {"snli_hard"} if {"snli", "hard"} <= words else set()
        return f"{size:,} rows of {results.plain_name(name)}{cite.of(*known)}"

    if not study.data.has_training_rows:
        yield f"We evaluated on {rows_of(study.data.source, sizes[results.headline])}."
        yield from repeated_rows(results)
        return
    is_dealt = study.data.is_dealt(VALIDATION)
    data = (
        f"{sizes['train']:,} synthetic rows"
        if study.data.source == GENERATED
        else rows_of(study.data.source, sizes["train"])
    )
    yield f"We used {data} for {'cross-validation' if study.data.is_cross_validated else 'training'}."
    sample = usual.config.get("max_train_examples")
    if "max_train_examples" not in _varied(study) and isinstance(sample, int) and sample < sizes["train"]:
        yield f"A run trained on a fixed sample of at most {sample:,} of them."
    alike = _what_stays_together(results)
    if study.data.is_cross_validated:
        together = f", in which {alike} stay together" if alike else ""
        inner = ", and each run's validation rows were split off its other folds" if is_dealt else ""
        yield (
            f"The rows were dealt into {len(study.data.splits)} stratified folds{together}, the same for "
            f"every run. Each fold was held out once for each seed{inner}."
        )
    described = {HELD_OUT} if study.data.is_cross_validated else set()
    if is_dealt or study.data.validation_is_split_off:
        described.add(VALIDATION)
    if study.data.validation_is_split_off and not study.data.is_cross_validated:
        yield (
            f"Another {sizes[VALIDATION]:,} of its rows, split off with each class's share kept"
            f"{f' and so that {alike} stay together' if alike else ''}, were the validation set."
        )
    if sets := [rows_of(name, sizes[name]) for name in study.data.sets if name not in described]:
        yield f"We {'also ' if described else ''}evaluated on {in_words(sets)}."
    if described and "near copies" in alike:
        yield NEAR_COPIES
    yield from shared_rows(results)
    yield from repeated_rows(results)


def _what_stays_together(results: Results) -> str:
    study = results.study
    if study.data.fold_by:
        return f"rows with the same {study.data.fold_by}"
    if study.data.kept_together != "units":
        return "rows with the same text" if study.data.kept_together else ""
    return (
        "copies, near copies and pairs that share a text"
        if len(study.data.texts) > 1
        else "copies and near copies"
    )


def _groups(results: Results) -> Iterator[str]:
    study, rows = results.study, results.rows[results.headline]
    if study.question.metric == "worst_group_accuracy" or any(
        p.groups_used for p in study.points if p.method
    ):
        kinds = "class" if rows["condition"].nunique() == rows["label"].nunique() else "condition"
        sizes = names_of(in_a_group(memberships(rows))).value_counts()
        labels = [each["category"] for each in results.rows.values() if "category" in each]
        crossed = " crossed with its group label" if labels or study.data.categorised else ""
        blank = (
            ", and a row with no such label is in none" if any((c == NO_GROUP).any() for c in labels) else ""
        )
        unlabelled = "no group labels, and so " if crossed and "category" not in rows else ""
        span = " to ".join(f"{size:,}" for size in sorted({sizes.min(), sizes.max()}))
        yield (
            f"A row's group is its {kinds}{crossed}{blank}; {results.printed(results.headline)} has "
            f"{unlabelled}{len(sizes):,} groups, of {span} rows."
        )
        if study.question.group_rules:
            yield groups_by_rules(study.question.group_rules, study.data.texts)
        yield from (note for name in study.data.sets for note in missing_groups_notes(results, name))
    if lacking := dict.fromkeys(
        results.printed(p.variant) for p in study.points if CLASSES_ONLY in p.groups_used
    ):
        yield f"For lack of group labels, {in_words(list(lacking))} took the classes as groups."


def _varied(study: Study) -> set[str | None]:
    return {
        study.question.field,
        *study.question.searched,
        *(name for point in study.points for name in point.tuned),
    }


def _variants(results: Results, usual: PointRecord, cite: Citations) -> Iterator[str]:
    study, points = results.study, list({point.variant: point for point in results.study.points}.values())
    own = [point for point in points if not _is_plain(point, study)]
    if own and study.question.system in SYSTEMS:
        swaps = study.question.system == "acda" and any(point.config["augmentation"] for point in own)
        words = f", with word swaps from WordNet{cite.of('wordnet')}" if swaps else ""
        yield f"The system is {SYSTEMS[study.question.system]}{cite.of(study.question.system)}{words}."
    if is_search := study.question.kind == "search":
        base = usual.base or (usual.method.name if usual.method else "")
        start = _variant(results, usual.model_copy(update={"variant": base}), usual)
        origin = f" from {start}" if base else ""
        yield f"We trained the {len(study.points)} points of a search{origin}."
    else:
        described = [_variant(results, point, usual) for point in points[:MOST_DESCRIBED]]
        more = [f"{len(points) - MOST_DESCRIBED} more"] if len(points) > MOST_DESCRIBED else []
        verb = "trained" if all(point.leaves_a_model for point in points) else "compared"
        yield f"We {verb} {in_words([*described, *more])}."
    if study.question.factorial:
        yield (
            f"A factorial turned {in_words(list(next(iter(study.question.factorial.values()))))} on and off; "
            "a part's effect is the mean difference that it makes, over the settings of the others."
        )
    yield from _methods(results, points[:MOST_DESCRIBED], cite)
    # A field may have no effect at the reference's value of a sweep, and have one at the others.
    swept = [point for point in study.points if study.question.kind != "ablate" and point.base == usual.base]
    in_effect = {name for point in [usual, *swept] for name in point.in_effect}
    settings = [
        name for name in usual.config if name in in_effect - GENERAL - set(NAMED_OTHERWISE) - _varied(study)
    ]
    if settings and not all(_is_plain(point, study) for point in [usual, *swept]):
        listed = ", ".join(f"{name} {short(usual.config[name])}" for name in settings)
        yield f"{'Each' if is_search else results.printed(usual.variant)} has {listed}."


def _is_plain(point: PointRecord, study: Study) -> bool:
    """Whether the system's own parts are off. A sweep or a search from erm may turn one on."""
    are_off = all(point.config[name] == off for name, off in study.question.toggles.items())
    return bool(point.method) or ("erm" in (point.variant, point.base) and are_off)


def _variant(results: Results, point: PointRecord, usual: PointRecord) -> str:
    config, is_plain = point.config, _is_plain(point, results.study)
    changed = [
        name for name in point.settings if config[name] != usual.config[name] and name not in NAMED_OTHERWISE
    ]
    # A baseline has the system's own parts off, which needs no listing.
    fields = [
        *(point.in_effect if point.method else ()),
        *(n for n in changed if n in GENERAL or not is_plain),
    ]
    searched = (results.study.question.searched or config) if point.origin == "optuna" else ()
    said_elsewhere = {results.study.question.field, *point.tuned, *searched}
    settings = [f"model {results.plain_name(str(config['model']))}"] if point.beside else []
    settings += [
        f"{name} {short(config[name])}" for name in dict.fromkeys(fields) if name not in said_elsewhere
    ]
    kind = (
        f", which is {point.method.name}"
        if point.method
        and point.method.name not in point.variant
        and not config.get("added")
        and point.seeding == "shared"
        else ""
    )
    return f"{results.printed(point.variant)}{kind}" + (f" ({', '.join(settings)})" if settings else "")


def _methods(results: Results, points: list[PointRecord], cite: Citations) -> Iterator[str]:
    variants: dict[str, list[str]] = {}
    for point in points:
        for account in (point.method, point.adaptation):
            if account and (account.sentence or account.references):
                said = (account.sentence or f"the method was {account.name}") + cite.of_entries(
                    account.references
                )
                is_named = results.study.question.kind in ("sweep", "search") and account.name
                name = (
                    account.name
                    if is_named and not point.config.get("added")
                    else results.printed(point.variant)
                )
                variants.setdefault(said, []).append(name)
    return (f"For {in_words(list(dict.fromkeys(names)))}, {said}." for said, names in variants.items())


def _training(results: Results, usual: PointRecord, cite: Citations) -> Iterator[str]:
    if not usual.leaves_a_model:
        return
    study, config = results.study, dict[str, Any](usual.config)
    varied = _varied(study)

    def value(name: str) -> str:
        return "as below" if name in varied else short(config[name])

    models = [results.plain_name(model) + cite.of_model(model) for model in results.trained_models]
    rows = (
        "as below"
        if varied & {"batch_size", "accumulation_steps"}
        else config["batch_size"] * config["accumulation_steps"]
    )
    stepped = results.machines.query("steps > 0") if len(results.machines) else results.machines
    if len(results.machines) and stepped.empty:
        return
    adapted = {key for point in study.points if point.adaptation for key in point.keys}
    whole = stepped[stepped["key"].isin(study.keys - adapted)] if adapted and len(stepped) else stepped
    trained = (
        "those parts"
        if adapted >= {key for p in study.points if p.leaves_a_model for key in p.keys}
        else _weights_trained(whole)
    )
    others = list(dict.fromkeys(results.printed(p.variant) for p in study.points if not p.leaves_a_model))
    but = f"Except for {in_words(others)}, and unless" if others else "Unless"
    yield (
        f"{but} said otherwise, {trained} of {in_words(models)} were fine-tuned with "
        f"AdamW{cite.of('adamw')}: epochs {value('epochs')}, learning rate {value('learning_rate')} with "
        f"linear decay, warm-up share {value('warmup_ratio')}, batch size {rows}, weight decay "
        f"{value('weight_decay')}, gradient norm clipped at {value('max_grad_norm')}, head dropout "
        f"{value('dropout')}, and at most {value('max_length')} tokens."
    )
    if cut := [
        f"{max(share, 0.001):.1%} of {inputs}" for inputs, share in truncated_shares(results) if share
    ]:
        yield f"That limit, or the encoder's, cut up to {in_words(cut)}."
    if study.question.field:
        values = dict.fromkeys(
            short(p.config[study.question.field]) for p in study.points if p.origin == "grid"
        )
        yield f"{study.question.field} took the values {in_words(list(values))}."


def _weights_trained(runs: pd.DataFrame) -> str:
    shares = sorted(1 - runs["frozen_share"]) if len(runs) else [1.0]
    if shares[0] == 1:
        return "all weights"
    span = " to ".join(dict.fromkeys(f"{share:.1%}" for share in (shares[0], shares[-1])))
    return f"the head and {span} of the weights"


def _compute(results: Results) -> Iterator[str]:
    machines = results.machines
    if machines.empty:
        return
    names = machines["processor"].astype(object).fillna(machines["device"])
    places = [
        f"{name} with {threads} {'thread' if threads == 1 else 'threads'} a run"
        if device.startswith("cpu")
        else name
        for name, device, threads in zip(names, machines["device"], machines["threads"], strict=True)
    ]
    hours = machines["seconds"].sum() / 3600
    spent = f"{hours:,.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"

    def each(name: str) -> str:
        return in_words(list(machines[name].dropna().unique()))

    libraries = (
        f", in {each('compute_type')}, with PyTorch {each('torch')} and Transformers {each('transformers')}"
        if machines["torch"].notna().any()
        else ""
    )
    yield (
        f"The {len(machines):,} runs, with any first stages, spent {spent} in training steps in all, on "
        f"{in_words(list(Counter(places)))}{libraries}."
    )
