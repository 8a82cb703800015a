"""`prune` and `merge`."""

import json
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict

from rich.filesize import decimal

from analysis.report.render.table import Table
from search_spaces import InputError
from trainables.files import remove
from tuner.commands.catalogue import MergeOptions, PruneOptions
from tuner.console.terminal import Terminal
from tuner.store.merging import merge_stores
from tuner.store.outcome import run_label
from tuner.store.pruning import prunable
from tuner.store.store import Store
from tuner.tracking.mirror import Mirror


def prune(options: PruneOptions) -> int:
    store, terminal = Store.existing(options.out), Terminal(results_to_stderr=options.as_json)
    with nullcontext() if options.dry_run else _locked(store, terminal):
        found, notes = prunable(store, options.models)
        rows = [[str(each.path.relative_to(store.root)), each.what, decimal(each.size)] for each in found]
        terminal.table(
            Table(
                "prune",
                "Would delete" if options.dry_run else "Deleting",
                f"store {options.out}",
                ["Path", "Holds", "Size"],
                rows,
                notes,
            )
        )
        for each in () if options.dry_run else found:
            if each.key:
                store.remove_model(each.key)
            else:
                remove(each.path)
    freed = sum(each.size for each in found)
    terminal.result(f"{'That would free' if options.dry_run else 'Freed'} {decimal(freed)}.")
    if options.as_json:
        listed = [{"path": str(each.path), "what": each.what, "bytes": each.size} for each in found]
        print(json.dumps({"dry_run": options.dry_run, "bytes": freed, "items": listed}))
    return 0


def merge(options: MergeOptions) -> int:
    ours, terminal = Store(options.out), Terminal(results_to_stderr=options.as_json)
    theirs = Store.existing(options.store, hint="")
    if ours.root == theirs.root:
        raise InputError(f"{options.store} is the store itself. Name the one to merge into with --out.")
    with _locked(ours, terminal):
        with terminal.awaiting(f"the copy of {options.store}"):
            merged = merge_stores(ours, theirs)
        terminal.result(
            f"Added {len(merged.added)} runs and {len(merged.studies)} studies. Both stores had "
            f"{len(merged.same) + len(merged.different)} runs: {len(merged.same)} are the same, and "
            f"{len(merged.different)} differ. Ours are kept."
        )
        labels = {
            slot.key: run_label(point.variant, point.tuned, point.seeding, slot.seed, slot.fold)
            for study in theirs.studies()
            for point in study.points
            for slot in point.runs
        }
        for key in merged.different:
            terminal.result(f"Differs: {labels.get(key, 'a first stage')} ({key})")
        for key in merged.damaged:
            terminal.warn(f"The run {key} is damaged in {options.store}, and is left there.")
        for there, here in merged.studies.items():
            if there != here:
                terminal.warn(
                    f"Both stores have a study {there}, so theirs is {here} here. Running it with all the "
                    "seeds and variants joins them."
                )
        with Mirror(ours, terminal) as mirror:
            if behind := [study for study in ours.studies() if not mirror.has(study)]:
                mirror.write(behind)
    if options.as_json:
        print(json.dumps(asdict(merged)))
    return 0


def _locked(store: Store, terminal: Terminal) -> AbstractContextManager[None]:
    return store.locked(
        lambda: terminal.say(f"Another command is using {store.shown}; waiting for it to finish…")
    )
