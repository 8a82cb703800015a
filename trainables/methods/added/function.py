"""`--add NAME=function:module:function`: a user's own training, from data frames to predictions."""

from typing import Literal

from trainables.methods.added.added import Added
from trainables.methods.method import TrainingData


class AddedFunction(Added):
    name = "function"
    producer = "trainables.producers.function:UsersFunction"
    usual_fields = ("max_train_examples",)
    checkpoint = None
    reads_tokens = False

    @property
    def groups_read(self) -> Literal["training"] | None:
        return "training" if self.added.reads_groups else None

    @property
    def sees_validation(self) -> bool:
        return self.added.takes_validation

    def sentence(self, data: TrainingData) -> str:
        given = "training and validation rows" if self.sees_validation else "training rows"
        return (
            f"the predictions came from our function {self.added.what}, which saw the labels of the {given}"
        )
