"""`--add NAME=predictions:PATTERN`: files from anywhere, one for each seed."""

from collections.abc import Sequence

from trainables.methods.added.added import Added
from trainables.methods.method import TrainingData


class AddedPredictions(Added):
    name = "predictions"
    # The driver reads the files, so that a bad one is refused before anything trains.
    producer = ""
    checkpoint = None
    reads_tokens = learns = False

    @property
    def own_seeds(self) -> Sequence[int]:
        return () if self.added.is_fixed else range(1, len(self.added.files) + 1)

    @property
    def paths(self) -> Sequence[dict[str, str]]:
        return self.added.files

    def files_of(self, seed: int) -> dict[str, str]:
        return self.added.files[max(seed - 1, 0)]

    def scores(self, name: str) -> bool:
        return name in self.added.files[0]

    def sentence(self, data: TrainingData) -> str:
        return said_of_files(len(self.added.files), self.added.is_fixed)


def said_of_files(runs: int, is_fixed: bool) -> str:
    if is_fixed:
        return "the predictions were made elsewhere, by a system with no seed"
    return (
        f"the predictions were made elsewhere, in {runs} {'run' if runs == 1 else 'runs'} with unpaired seeds"
    )
