"""A question, checked and spelt out. Making one reads nothing; its keys read the data and the models."""

from functools import cached_property
from pathlib import Path
from typing import Self

from analysis.metrics import ACCURACY, Metric
from analysis.metrics.fairness import with_positive
from analysis.study.data_facts import SetFacts
from analysis.study.names import GENERATED
from analysis.study.points import Row
from search_spaces import InputError, System, TrainingConfig
from search_spaces.errors import unknown
from trainables.data.request import DataRequest
from trainables.files import digest
from trainables.methods.method import method_of
from tuner.planning.additions import hints_for_the_data, system_of
from tuner.planning.given_files import GivenFiles
from tuner.planning.grid import Grid
from tuner.planning.inputs import Inputs
from tuner.planning.keys import Keys
from tuner.planning.objective import Objective, possible_metrics
from tuner.planning.regrouping import Regrouping
from tuner.planning.runs import Point, Run
from tuner.planning.search_space import Space, search_space
from tuner.planning.tuning import candidates, check_tuning
from tuner.spec.options import MOST_SEEDS, Kind, StudyOptions
from tuner.store.store import Store

# The options that say which rows are read, and how.
READING = ("eval", "test", "column", "label", "encoding", "folds", "fold_by", "group")


class Plan:
    name: str

    def __init__(self, kind: Kind, options: StudyOptions, trains_on_all_rows: bool = False) -> None:
        if "seeds" not in options.model_fields_set and (options.max_seeds or MOST_SEEDS) < len(options.seeds):
            options = options.model_copy(update={"seeds": options.seeds[: options.max_seeds]})
        self.kind, self.options, self.folder = kind, options, Path.cwd()
        if options.in_process and (options.address or options.storage):
            raise InputError("--in-process uses no cluster, so it takes neither --address nor --storage.")
        self.loaded = system_of(options)
        system = self.loaded.system
        if options.metric not in (possible := possible_metrics(system, self.loaded.metrics)):
            raise unknown("metric", options.metric, possible)
        self.primary = possible[options.metric]
        # As far as the options say, before the data has given a length.
        self.typed_grid = grid = Grid(kind, system, options)
        points = grid.all_points()
        self.models = [grid.config(model, grid.base, {}).model for model in grid.models]
        self.reference = grid.reference(points)
        if not system.layout.is_open:
            # It is checked now, unless that needs the data's classes.
            _ = self.objective
        self.keep_models = options.keep_models or grid.profile.keep_models
        check_tuning(grid)
        for point in points if options.tune else ():
            candidates(grid, point)
        self._check_max_seeds(points)
        self.store = Store(options.out)
        source = options.data or grid.profile.data
        reading = {name: getattr(options, name) for name in READING}
        reading |= {name: hints_for_the_data(options.add, reading[name]) for name in ("column", "label")}
        request = DataRequest.of(system, source, **reading, trains_on_all_rows=trains_on_all_rows)
        self.inputs = Inputs(self.loaded, request, self.store)
        self.given_files = GivenFiles(self.inputs, options)
        self.usual_epoch_metric = [name for name, metric in possible.items() if metric.chooses_epoch][-1]
        is_usual = options.metric in (ACCURACY.name, self.usual_epoch_metric)
        self.keys = Keys(self.inputs, None if is_usual else self.primary, options.positive)
        self.regrouping = Regrouping(self.inputs)
        if not system.layout.is_open:
            _ = self.spaces

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        return with_positive(self.loaded.metrics, self.keys.positive)

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.kind, self.loaded.system, self.options, self.inputs)

    @cached_property
    def points(self) -> list[Point]:
        return self.grid.all_points()

    @cached_property
    def configs(self) -> list[TrainingConfig]:
        """One for each variant and model, as far as the options say."""
        grid = self.typed_grid
        starts = [grid.config(model, grid.base, {}) for model in grid.models]
        return [point.config for point in grid.all_points()] or starts

    @property
    def checkpoints(self) -> list[str]:
        """The study's models, and those that its variants name."""
        named = (method_of(config).checkpoint for config in self.configs)
        return list(dict.fromkeys([*self.models, *filter(None, named)]))

    def sets_of(self, run: Run) -> dict[str, str]:
        """The hashes of the rows that it is scored on."""
        method, sets = method_of(run.config), self.inputs.data.of(run.fold).evaluations
        return {name: rows for name, rows in sets.items() if method.scores(name)}

    @cached_property
    def facts(self) -> dict[str, SetFacts]:
        """Where every run trains on a sample of one size, `train` is that sample."""
        sizes = {config.max_train_examples for config in self.configs}
        return self.inputs.facts(sizes.pop() if len(sizes) == 1 else None)

    @cached_property
    def system(self) -> System:
        """With the classes of the training rows, where it takes them from there."""
        system = self.loaded.system
        return system.shaped(self.inputs.data.shape) if system.layout.is_open else system

    @cached_property
    def objective(self) -> Objective:
        chosen = None if self.primary is ACCURACY else self.primary.name
        return Objective(self.system, self.loaded.metrics, self.options.objective or chosen)

    @cached_property
    def ranking(self) -> Objective:
        """What the model to use is chosen by: the primary metric, unless the study aims at an objective."""
        is_aimed = self.options.objective or self.typed_grid.extra
        return self.objective if is_aimed else Objective(self.system, self.loaded.metrics, self.primary.name)

    @cached_property
    def spaces(self) -> dict[str | None, Space]:
        models = self.grid.models if self.grid.extra else ()
        return {model: search_space(self.grid, model, self.system.layout) for model in models}

    def load(self) -> Self:
        """Reads the data and the models, and downloads what is missing. The plan has a name from then on."""
        self.name = self.options.name or self._name_from_keys()
        return self

    def _name_from_keys(self) -> str:
        """The same for the same question and protocol, however many extra trials it grows to."""
        options = self.options
        points = [(point.variant, self.keys.of_point(point)) for point in self.points]
        identity = [points, list(self.searches.values()), sorted(options.seeds), self.inputs.data.evaluations]
        if options.tune or options.max_seeds:
            # The margin, the reference and the headline set decide when a growing study stops.
            identity.append(
                [
                    self._tuning(),
                    options.max_seeds,
                    options.max_seeds and [options.margin, self.reference, list(options.eval)],
                ]
            )
        if self.primary is not ACCURACY:
            identity.append(self.primary.name)
        if options.positive:
            identity.append(self.keys.positive)
        if options.fold_by:
            # Other units give other intervals.
            identity.append(self.inputs.data.units)
        identity += [name for name in ("planned", "all_pairs") if getattr(options, name)]
        if options.planned:
            identity.append(self.reference)
        return f"{self.system.name}-{self.kind}-{digest(identity)[:8]}"

    @cached_property
    def searches(self) -> dict[str | None, str]:
        """The name under which each model's proposals are stored."""
        grid, names = self.grid, {}
        for model, space in self.spaces.items():
            configs = [grid.config(model, grid.base, {}), *(point.config for point in grid.points(model))]
            identity = [
                list(map(self.keys.of_config, configs)),
                repr(space),
                sorted(grid.options.seeds),
                self.objective.name,
            ]
            if any(
                metric.reads_groups for metric in self.loaded.metrics if metric.name == self.objective.name
            ):
                # Other groups, or another class, would have had other points proposed.
                asked = self.options.group or self.options.positive
                identity += [self.inputs.data.whole[1], self.options.positive or ""] if asked else []
            if self.options.tune:
                identity.append(self._tuning())
                identity += [] if self.primary is ACCURACY else [self.primary.name]
            names[model] = f"{self.system.name}-{self.kind}-{digest(identity)[:8]}"
            if self.options.name:
                # Its points stay when it gains seeds or variants.
                start = [self.keys.of_config(configs[0]), self.objective.name]
                names[model] = f"{self.options.name}-{digest(start)[:8]}"
        return names

    @cached_property
    def compared_untuned(self) -> set[Row]:
        """The rows that are due a verdict even on validation, which chooses none of their settings."""
        rows = {point.row for point in self.points if len(candidates(self.grid, point)) == 1}
        has_seeds = (self.options.max_seeds or len(self.options.seeds)) > 1
        return rows if has_seeds and self.reference and len(rows) > 1 else set()

    @property
    def data_label(self) -> str:
        source = self.inputs.request.source
        return GENERATED if source == "generated" else source

    def _check_max_seeds(self, points: list[Point]) -> None:
        first, most = len(self.options.seeds), self.options.max_seeds
        if not most:
            return
        if self.options.planned:
            raise InputError("--planned fixes the seeds beforehand, so a planned study takes no --max-seeds.")
        if most < first:
            raise InputError(f"--max-seeds {most} is fewer than the {first} of --seeds.")
        if max(self.options.seeds) + most >= 2**32:
            raise InputError("--max-seeds counts up from the largest seed, which leaves it no room.")
        if len({point.row for point in points}) + self.typed_grid.extra < 2:
            raise InputError(
                "--max-seeds adds seeds until verdicts are settled, so it needs two variants or more."
            )

    def _tuning(self) -> list[list[str]]:
        """By the keys of what is tried, so that 1e-4 and 0.0001 are one study."""
        return [[self.keys.of_point(each) for each in candidates(self.grid, point)] for point in self.points]
