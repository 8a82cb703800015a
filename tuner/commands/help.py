"""`--help`, with commands and options under the task that they serve."""

from collections.abc import Iterable

import click

from tuner.commands.catalogue import COMMANDS

# A command with fewer options lists them together.
FEWEST_OPTIONS_TO_GROUP = 12
OPTIONS_BY_TASK = {
    "Your data": "data column label encoding test eval group positive fold_by by_order",
    "What to compare": "system profile model variants add fixed factorial own_variants field values set tune",
    "How to judge it": "metric reference seeds max_seeds folds margin planned all_pairs",
    "Let Optuna search": "extra_trials trials fields objective",
    "Where it trains": "in_process address storage cpus_per_trial gpus_per_trial max_concurrent",
}
OTHER_OPTIONS = "The study and its output"


class Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write(formatter, ((each.task, (name, each.purpose)) for name, each in COMMANDS.items()))
        formatter.write_paragraph()
        formatter.write_text("`debias-tune COMMAND --help` has each one's options, and an example.")


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            # A wrapped line could not be pasted.
            formatter.write(f"  debias-tune {self.name} {COMMANDS[str(self.name)].example}".rstrip() + "\n")
        options = [
            (each.name, record)
            for each in self.get_params(ctx)
            if isinstance(each, click.Option) and (record := each.get_help_record(ctx))
        ]
        if len(options) < FEWEST_OPTIONS_TO_GROUP:
            return super().format_options(ctx, formatter)
        tasks = {name: task for task, names in OPTIONS_BY_TASK.items() for name in names.split()}
        options.sort(key=lambda option: [*tasks, option[0]].index(option[0]))
        _write(formatter, ((tasks.get(str(name), OTHER_OPTIONS), record) for name, record in options))


def _write(formatter: click.HelpFormatter, entries: Iterable[tuple[str, tuple[str, str]]]) -> None:
    by_task: dict[str, list[tuple[str, str]]] = {}
    for task, entry in entries:
        by_task.setdefault(task, []).append(entry)
    for task, listed in by_task.items():
        with formatter.section(task):
            formatter.write_dl(listed, col_max=26)
