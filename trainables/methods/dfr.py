"""Deep feature reweighting (Kirichenko et al. 2023): refits the last layer on balanced validation rows."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.method import FirstStage, Method, TrainingData

PAPER = """
@inproceedings{kirichenko2023last,
  author = {Kirichenko, Polina and Izmailov, Pavel and Wilson, Andrew Gordon},
  title = {Last Layer Re-Training is Sufficient for Robustness to Spurious Correlations},
  booktitle = {The Eleventh International Conference on Learning Representations},
  url = {https://openreview.net/forum?id=Zb6c8A-Fghk},
  year = {2023}
}
"""


class Dfr(Method):
    name = "dfr"

    class Fields(Method.Fields):
        # The middle of the paper's grid.
        dfr_c: float = Field(0.1, gt=0)

    ranges: ClassVar = {"dfr_c": Range(1e-3, 10.0, log=True)}
    producer = "trainables.producers.refit:Refit"
    groups_read = "validation"
    fits_on_validation = True

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        return [replace(self.stage("erm", method=self.config.erm_method), gives_model=True)]

    def sentence(self, data: TrainingData) -> str:
        return (
            "only the last layer of the erm model was refitted, on the validation rows, by logistic "
            "regression with an L2 penalty and equal weight for each group; to score validation itself, each "
            "half was predicted by a fit on the other"
        )

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]
