"""The test that every system must pass. Subclass it in a pytest file and name the system:

class TestMyMethod(SystemContract):
    system = "my_method:SYSTEM"
"""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

from tuner.shadowing import refuse_hidden_packages

refuse_hidden_packages()

import numpy as np
import pandas as pd
import torch

from analysis.metrics.counts import Tally
from search_spaces import InputError, System, TrainingConfig
from search_spaces.added import addition_of
from search_spaces.system import Settings
from trainables.data.dataset import Dataset
from trainables.data.request import DataRequest
from trainables.data.splitting import fixed_sample
from trainables.data.submissions import Submissions
from trainables.data.tokens import TokenisedRows
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.files import digest, read_json
from trainables.inference import infer
from trainables.lines import lines_from, predicted_by
from trainables.methods.added.predictions import AddedPredictions
from trainables.methods.method import method_of
from trainables.producers.fine_tuning import FineTuning
from trainables.producers.in_memory import InMemory
from trainables.producers.producer import Producer, producer_of
from trainables.producers.with_classifier import WithClassifier
from trainables.sharing import input_identity, reads_ids_or_categories, rows_identity
from trainables.training.kept_model import load_classifier, save_classifier
from trainables.training.model_file import MODEL_FILE, ModelFile
from trainables.training.preparation import Preparer
from tuner.planning.additions import hints_for, system_of
from tuner.planning.systems import load_system
from tuner.spec.options import StudyOptions

__all__ = ["SystemContract"]


@cache
def _dataset(name: str) -> Dataset:
    system = load_system(name).system
    return DataRequest.of(system, system.profile("laptop").data).read()


@cache
def _shaped(name: str, options: str) -> System:
    """`options` are those of a study, as JSON."""
    return system_of(StudyOptions.model_validate_json(options)).system.shaped(_dataset(name).layout.shape)


class SystemContract:
    """It trains a few steps in this process, on the `laptop` profile's data and model, with no Ray."""

    system: ClassVar[str]
    # As `--add` and `--label` take them. Then those variants train, and of the others only `erm`.
    add: ClassVar[dict[str, str]] = {}
    label: ClassVar[dict[str, str]] = {}
    rows: ClassVar[int] = 40
    # Laid over every variant, to keep the test short.
    settings: ClassVar[dict[str, Any]] = {"epochs": 2}

    def test_each_variant_is_a_run_of_its_own(self) -> None:
        system, keys = self._system, []
        for variant in (
            settings for name, settings in system.all_variants().items() if name not in system.aliases
        ):
            configs = [system.resolve(profile.settings, variant) for profile in system.profiles.values()]
            assert all(system.restore(config.stored()) == config for config in configs)
            keys.append(digest([config.deciding_fields() for config in configs]))
        assert len(set(keys)) == len(keys), "two variants are the same run in every profile"

    def test_an_alias_is_the_run_that_it_stands_for(self) -> None:
        variants = self._system.all_variants()
        for alias, name in self._system.aliases.items():
            config = self._config(variants[name])
            assert self._config(variants[alias]).deciding_fields() == config.deciding_fields()
            if alias == "erm":
                plain = self._probabilities(self._config({**variants[name], "method": "erm"}))
                assert np.array_equal(plain, self._probabilities(config)), f"{name} is not plain fine-tuning"

    def test_each_variant_trains_to_a_model_of_its_own(self) -> None:
        results = {name: self._probabilities(config) for name, config in self._configs().items()}
        for name, probabilities in results.items():
            assert np.isfinite(probabilities).all(), name
            twins = [
                other for other in results if other != name and np.array_equal(results[other], probabilities)
            ]
            assert not twins, f"{name} trains exactly like {twins}"

    def test_variants_that_share_prepared_data_make_the_same_data(self) -> None:
        made: dict[str, str] = {}
        for name, config in self._configs().items():
            for seed in (42, 43):
                preparer = self._preparer(config, seed)
                inputs = digest([preparer.fitted, _content(preparer.in_memory(self._validation))])
                assert made.setdefault(input_identity(preparer.recipe), inputs) == inputs, (
                    f"{name}: input_setting leaves out what decides fit, texts or columns, such as the seed"
                )
                rows = _content(self._training_rows(preparer, self._train))
                assert made.setdefault(f"rows {rows_identity(preparer.recipe)}", rows) == rows, (
                    f"{name}: rows_setting leaves out what decides the rows, such as the seed"
                )

    def test_a_recipe_that_ignores_ids_and_categories_does(self) -> None:
        other = self._train.assign(id=range(10**6, 10**6 + len(self._train)), category="another")
        for name, config in self._configs().items():
            if not reads_ids_or_categories(self._system.make_recipe(config, 42)):
                made = [
                    _content(self._training_rows(self._preparer(config, 42, rows), rows))
                    for rows in (self._train, other)
                ]
                assert made[0] == made[1], f"{name} reads ids or categories, which its key leaves out"

    def test_fields_called_inert_have_no_effect(self) -> None:
        tried: set[str] = set()
        for name, config in self._configs().items():
            changed = dict(self._changes(config, config.inert_fields() - tried))
            if changed:
                other = self._system.resolve(config.stored(), changed)
                assert np.array_equal(self._probabilities(config), self._probabilities(other)), (
                    f"{name}: one of {[*changed]} has an effect"
                )
            tried |= set(changed)

    def test_the_seed_alone_decides_the_result(self) -> None:
        first, other_seed, again = (self._probabilities(self._config({}), seed) for seed in (42, 43, 42))
        assert np.array_equal(first, again), "draw from self.seed in a recipe, and from torch in a classifier"
        assert not np.array_equal(first, other_seed)

    def test_an_added_variant_repeats_itself_and_reads_no_judged_label(self) -> None:
        for name, config in self._configs().items():
            if name in self.add and not method_of(config).sees_validation:
                rows = self._validation.assign(label=self._validation["label"].to_numpy()[::-1])
                given = replace(self._in_memory(config, self._train, Path()), validation=rows).materials(
                    config, 42
                )
                again = producer_of(given).finish().probabilities(given.validation)
                assert np.array_equal(again, self._probabilities(config)), f"{name} must draw from its seed"

    def test_added_files_have_a_prediction_for_every_row(self) -> None:
        for name in self.add:
            method = method_of(self._config(self._system.all_variants()[name]))
            for files in method.added.files if isinstance(method, AddedPredictions) else ():
                gold = DataRequest.of(self._system, self._system.profile("laptop").data).reader()
                submissions = Submissions(
                    gold, "validation", name, {}, hints_for(name, self.label), by_order=False
                )
                ids = submissions.read(Path(files["validation"]))["id"]
                assert ids.tolist() == _dataset(self.system).evaluations["validation"]["id"].tolist()

    def test_a_resumed_run_equals_an_unbroken_one(self) -> None:
        for name, config in self._with_training_of_its_own().items():
            stopped, resumed = self._start(config), self._start(config)
            if not isinstance(stopped, FineTuning):
                continue
            stopped.loop.advance(float("inf"))
            stopped.loop.advance(0)
            with tempfile.TemporaryDirectory() as folder:
                torch.save(stopped.state_dict(), Path(folder, "state"))
                resumed.load_state_dict(torch.load(Path(folder, "state"), weights_only=True))
            probabilities = resumed.finish().probabilities(resumed.given.validation)
            assert np.array_equal(probabilities, self._probabilities(config)), name

    def test_a_kept_model_predicts_what_the_run_did(self) -> None:
        """From rows with no gold label, and with `fit`'s result as JSON gives it back."""
        others = [
            config
            for config in self._configs().values()
            if not method_of(config).takes_steps or addition_of(config)
        ]
        for config in [self._config({}), *others]:
            producer, preparer = self._start(config).finish(), self._preparer(config, 42)
            if not isinstance(producer, WithClassifier):
                continue
            model, logits = producer.model, infer(producer.model, producer.given.validation.tokens).logits
            with tempfile.TemporaryDirectory() as folder:
                kept = Path(folder, "model")
                save_classifier(model, locate_model(config.model), kept, self.system, preparer.fitted)
                described = ModelFile.model_validate(read_json(kept / MODEL_FILE))
                restored = self._system.restore(described.config)
                recipe = self._system.make_recipe(restored, described.seed)
                reader = Preparer(recipe, *load_tokenizer(described.checkpoint(kept)), described.fitted)
                unlabelled = reader.in_memory(self._validation.drop(columns=["label", "condition"]))
                loaded = load_classifier(self._system, restored, described.seed, kept)
                torch.testing.assert_close(infer(loaded, unlabelled).logits, logits)

    def test_each_metric_judges_each_run_by_itself(self) -> None:
        rows, rng = _dataset(self.system).evaluations["validation"], np.random.default_rng(0)
        layout = _dataset(self.system).layout
        shares = rng.dirichlet(np.ones(len(layout.classes)), (3, len(rows)))
        runs, tally = [predicted_by(lines_from(each, layout, rows)) for each in shares], Tally(rows)
        for metric in load_system(self.system).metrics:
            counts = partial(tally.count, by_row=metric.reads_probabilities)
            if (together := metric.measure(counts(runs))) is not None:
                alone = [metric.measure(counts([run])) for run in runs]
                assert np.allclose(together, np.ravel(np.array(alone))), f"{metric.name} mixes runs"
                assert metric.limits[0] <= together.min() <= together.max() <= metric.limits[1], (
                    f"{metric.name} leaves its limits"
                )

    @property
    def _system(self) -> System:
        return _shaped(self.system, self._options.model_dump_json(exclude_unset=True))

    @property
    def _options(self) -> StudyOptions:
        return StudyOptions(system=self.system, add=self.add, label=self.label)

    @property
    def _train(self) -> pd.DataFrame:
        return fixed_sample(_dataset(self.system).train, self.rows)

    @property
    def _validation(self) -> pd.DataFrame:
        return _dataset(self.system).evaluations["validation"][: self.rows]

    def _config(self, variant: Settings) -> TrainingConfig:
        layers = self._system.profile("laptop").settings, variant, self.settings
        return self._system.resolve(*layers, method_of(self._system.resolve(*layers)).tested_with)

    def _configs(self) -> dict[str, TrainingConfig]:
        """By variant, without those that are an earlier one under this profile."""
        distinct: dict[str, tuple[str, TrainingConfig]] = {}
        variants = self._system.all_variants()
        for name in [*({"erm"} & variants.keys()), *self.add] if self.add else variants:
            if method_of(config := self._config(variants[name])).producer:
                distinct.setdefault(digest(config.deciding_fields()), (name, config))
        return dict(distinct.values())

    def _with_training_of_its_own(self) -> dict[str, TrainingConfig]:
        """The usual config, and each standard method's."""
        standard = {name: config for name, config in self._configs().items() if method_of(config).name}
        return {"the usual config": self._config({}), **standard}

    def _changes(self, config: TrainingConfig, fields: set[str]) -> Iterator[tuple[str, object]]:
        """Another value for each switch or number among them that leaves the key as it is."""
        for name in sorted(fields):
            value = getattr(config, name)
            if not isinstance(value, int | float):
                continue
            for other in [not value] if isinstance(value, bool) else [value + 1, value / 2]:
                with suppress(InputError):
                    changed = self._system.resolve(config.stored(), {name: other})
                    if changed.deciding_fields() == config.deciding_fields():
                        config = changed
                        yield name, other
                        break

    def _preparer(self, config: TrainingConfig, seed: int, rows: pd.DataFrame | None = None) -> Preparer:
        return self._in_memory(config, self._train if rows is None else rows, Path()).preparer(config, seed)

    def _in_memory(self, config: TrainingConfig, train: pd.DataFrame, scratch: Path) -> InMemory:
        return InMemory(self._system, train, self._validation, locate_model(config.model), scratch)

    def _training_rows(self, preparer: Preparer, rows: pd.DataFrame) -> TokenisedRows:
        return preparer.in_memory(preparer.recipe.all_training_rows(rows))

    def _start(self, config: TrainingConfig, seed: int = 42) -> Producer:
        with tempfile.TemporaryDirectory() as scratch:
            return producer_of(self._in_memory(config, self._train, Path(scratch)).materials(config, seed))

    def _probabilities(self, config: TrainingConfig, seed: int = 42) -> np.ndarray:
        producer = self._start(config, seed).finish()
        return producer.probabilities(producer.given.validation)


def _content(rows: TokenisedRows) -> str:
    columns = {name: values.tolist() for name, values in rows.columns.items()}
    return digest([rows.sequences(np.arange(len(rows))).ids.tolist(), columns])
