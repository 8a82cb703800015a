"""A run's key hashes all that decides its result."""

from functools import cached_property
from weakref import WeakKeyDictionary

from analysis.metrics import Metric
from analysis.metrics.fairness import is_a_gap
from analysis.study.names import TRAIN, VALIDATION
from search_spaces import Layout, TrainingConfig
from trainables.data.positive import positive_class
from trainables.encoder.sources import CHAT_TEMPLATE
from trainables.files import digest, file_digest
from trainables.methods.method import Method, method_of
from trainables.sharing import reads_ids_or_categories
from tuner.planning.inputs import Inputs
from tuner.planning.runs import Point, Run
from tuner.store.records import KeyInputs

# Key versions for users' own systems. Version 1 cut float columns, shared fits and left out categories.
# Version 2 partly unfroze a frozen encoder, and passed over its adapters.
KEY_VERSION, KEY_VERSION_OF_A_CHANGED_ENCODER = 2, 3


class Keys:
    def __init__(self, inputs: Inputs, epoch_metric: Metric | None, positive: str | None = None) -> None:
        self.inputs, self._epoch_metric, self._positive = inputs, epoch_metric, positive
        self._of_point: WeakKeyDictionary[Point, str] = WeakKeyDictionary()

    def epoch_metric(self, config: TrainingConfig) -> str | None:
        """What chooses this config's epoch in place of the usual metric."""
        return self._epoch_metric.name if self._epoch_metric and config.chooses_its_epoch else None

    @cached_property
    def positive(self) -> str:
        return positive_class(self._positive, self.inputs.facts(None)[TRAIN].labels)

    def epoch_class(self, config: TrainingConfig) -> str | None:
        """The positive class, where a gap chooses this config's epoch."""
        is_a_gaps = self._epoch_metric and is_a_gap(self._epoch_metric) and config.chooses_its_epoch
        return self.positive if is_a_gaps else None

    def inputs_of(self, config: TrainingConfig) -> KeyInputs:
        inputs, loaded, system = self.inputs, self.inputs.loaded, self.inputs.loaded.system
        recipe = system.make_recipe(config, 0)
        # A metric that chooses the epoch may read the validation rows' categories.
        epoch_metric = self.epoch_metric(config)
        reads_all = reads_ids_or_categories(recipe) or any(metric.chooses_epoch for metric in system.metrics)
        if epoch_metric and (chooser := self._epoch_metric):
            reads_all = reads_all or chooser.reads_groups or chooser in system.metrics
        method, layout = method_of(config), system.shaped(inputs.data.shape).layout
        # A function is given the ids and the groups.
        reads_all = reads_all or not method.reads_tokens
        reading = reads_all, epoch_metric is not None
        train, validation = inputs.data.read_by(*reading) if method.learns else (_task_of(layout), "")
        fields = {
            "system": system.name,
            "version": system.version,
            "own_code": loaded.own_code_digest if system.hash_source else None,
            "config": config.deciding_fields(),
            "model": inputs.model(method.checkpoint)[1] if method.checkpoint else "",
            "train": train,
            "validation": validation,
            "resources": recipe.identity() if method.reads_tokens else self._chat_template(method),
        }
        if epoch_metric:
            fields["epoch_metric"] = epoch_metric
        if positive := self.epoch_class(config):
            fields["positive"] = positive
        if loaded.own_code:
            fields["rules"] = (
                KEY_VERSION_OF_A_CHANGED_ENCODER if loaded.may_change_the_encoder else KEY_VERSION
            )
        splits = inputs.data.splits
        if method.learns and any(split.is_sampled(config.max_train_examples) for split in splits):
            fields["sample"] = digest([split.strata for split in splits])
        if method.fits_on_validation and any(split.units[VALIDATION] for split in splits):
            fields["validation_units"] = digest([split.units[VALIDATION] for split in splits])
        if version := method.version(layout):
            fields["method_version"] = version
        if len(splits) > 1:
            fields["folds"] = digest([fold.read_by(*reading) for fold in splits])
        return KeyInputs.model_validate(fields)

    def _chat_template(self, method: Method) -> dict[str, str]:
        file = self.inputs.model(method.checkpoint)[0] / CHAT_TEMPLATE if method.checkpoint else None
        return {"the chat template": file_digest(file)} if file and file.exists() else {}

    def of_config(self, config: TrainingConfig) -> str:
        return digest(self.inputs_of(config).as_json())

    def of_point(self, point: Point) -> str:
        if point not in self._of_point:
            self._of_point[point] = self.of_config(point.config)
        return self._of_point[point]

    def of_run(self, run: Run) -> str:
        return digest([self.of_point(run.point), run.seed, *([] if run.fold is None else [run.fold])])


def _task_of(layout: Layout) -> str:
    """In place of the training rows, for a run that learns from none."""
    return digest([layout.text_names, layout.classes, layout.question, list(layout.class_words.items())])
