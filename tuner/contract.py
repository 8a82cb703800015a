"""The test that every system must pass. Subclass it in a pytest file and name the system:

class TestMyMethod(SystemContract):
    system = "my_method:SYSTEM"
"""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from trainables.data.corpus import Corpus, DataRequest
from trainables.data.preparation import Preparer
from trainables.data.splitting import fixed_sample
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.files import digest
from trainables.inference import infer
from trainables.kept_model import build_classifier, load_classifier, save_classifier
from trainables.loop import Loop
from tuner.systems import load_system


@cache
def _corpus(name: str) -> Corpus:
    system = load_system(name).system
    return DataRequest(system, system.profile("laptop").data).read()


class SystemContract:
    """It trains a few steps in this process, on the `laptop` profile's data and model, with no Ray."""

    system: ClassVar[str]
    rows: ClassVar[int] = 40
    # Laid over every variant, to keep the test short.
    settings: ClassVar[dict[str, Any]] = {"epochs": 2}

    def test_each_variant_is_a_run_of_its_own(self) -> None:
        system = load_system(self.system).system
        keys = []
        for variant in system.all_variants().values():
            configs = [system.resolve(profile.settings, variant) for profile in system.profiles.values()]
            assert all(system.resolve(config.model_dump(mode="json")) == config for config in configs)
            keys.append(digest([config.deciding_fields() for config in configs]))
        assert len(set(keys)) == len(keys), "two variants are the same run in every profile"

    def test_each_variant_trains_to_a_model_of_its_own(self) -> None:
        system = load_system(self.system).system
        distinct = {
            digest(system.resolve(system.profile("laptop").settings, variant).deciding_fields()): name
            for name, variant in system.all_variants().items()
        }
        results = {name: self._trained(system.all_variants()[name])[1] for name in distinct.values()}
        for name, logits in results.items():
            assert logits.isfinite().all(), name
            twins = [other for other in results if other != name and torch.equal(results[other], logits)]
            assert not twins, f"{name} trains exactly like {twins}"

    def test_variants_that_share_prepared_data_make_the_same_data(self) -> None:
        made: dict[str, str] = {}
        for name, variant in load_system(self.system).system.all_variants().items():
            for seed in (42, 43):
                loop = self._start(variant, seed)[0]
                setting = digest([loop.recipe.rows_setting(), loop.recipe.input_setting()])
                columns = {column: values.tolist() for column, values in loop.rows.columns.items()}
                content = digest([loop.rows.sequences(np.arange(len(loop.rows))).ids.tolist(), columns])
                assert made.setdefault(setting, content) == content, (
                    f"{name}: a setting leaves out what decides the rows"
                )

    def test_the_seed_alone_decides_the_result(self) -> None:
        first, other_seed, again = (self._trained({}, seed)[1] for seed in (42, 43, 42))
        assert torch.equal(first, again)
        assert not torch.equal(first, other_seed)

    def test_a_resumed_run_equals_an_unbroken_one(self) -> None:
        stopped, (resumed, validation) = self._start({}, 42)[0], self._start({}, 42)
        stopped.advance(float("inf"))
        stopped.advance(0)
        with tempfile.TemporaryDirectory() as folder:
            torch.save(stopped.state_dict(), Path(folder, "state"))
            resumed.load_state_dict(torch.load(Path(folder, "state"), weights_only=True))
        resumed.finish()
        assert torch.equal(infer(resumed.model, validation).logits, self._trained({})[1])

    def test_a_kept_model_predicts_what_the_run_did(self) -> None:
        loop, logits = self._trained({})
        with tempfile.TemporaryDirectory() as folder:
            save_classifier(loop.model, locate_model(loop.config.model), Path(folder, "model"), {})
            loaded = load_classifier(load_system(self.system).system, loop.config, 42, Path(folder, "model"))
            torch.testing.assert_close(infer(loaded, self._start({}, 42)[1]).logits, logits)

    def _start(self, variant: Any, seed: int) -> tuple[Loop, Any]:
        system = load_system(self.system).system
        profile = system.profile("laptop")
        config = system.resolve(profile.settings, variant, self.settings)
        corpus = _corpus(self.system)
        rows, recipe, checkpoint = (
            fixed_sample(corpus.train, self.rows),
            system.make_recipe(config, seed),
            locate_model(config.model),
        )
        preparer = Preparer(recipe, *load_tokenizer(checkpoint), recipe.fit(rows))
        model = build_classifier(system, config, seed, checkpoint)
        validation = preparer.in_memory(corpus.evaluations["validation"][: self.rows])

        def validate() -> dict[str, float]:
            infer(model, validation)
            return {"accuracy": float(loop.at.epoch)}

        loop: Loop = Loop(
            model,
            recipe,
            preparer.in_memory(recipe.all_training_rows(rows)),
            validate,
        )
        return loop, validation

    def _trained(self, variant: Any, seed: int = 42) -> tuple[Loop, torch.Tensor]:
        loop, validation = self._start(variant, seed)
        loop.finish()
        return loop, infer(loop.model, validation).logits
