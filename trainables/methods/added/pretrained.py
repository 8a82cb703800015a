"""`--add NAME=pretrained:MODEL`: a sequence classifier as it is, with its own head."""

from pathlib import Path
from shlex import quote

from analysis.study.names import plain_name
from search_spaces import InputError, Layout
from search_spaces.layout import Label
from trainables.data.cells import key_of
from trainables.data.hints import listed
from trainables.data.labels import NO_LABEL
from trainables.encoder.kinds import is_saved_as
from trainables.files import read_json
from trainables.methods.added.added import Added, classes_by_name
from trainables.methods.method import TrainingData


class AddedClassifier(Added):
    name = "pretrained"
    producer = "trainables.producers.pretrained:Pretrained"
    reads_tokens = learns = False
    own_seeds = ()

    @property
    def checkpoint(self) -> str:
        return self.added.what

    def check(self, variant: str, layout: Layout, folder: Path) -> None:
        if not is_saved_as(folder, "ForSequenceClassification"):
            raise InputError(
                f"{variant}: {self.checkpoint} is no sequence classifier, so it has no head to use. To "
                "fine-tune it, give it as --model; to ask a language model, use the kind prompt."
            )
        config = read_json(folder / "config.json")
        if len(labels_of(folder)) < 2 or config.get("problem_type") in (
            "regression",
            "multi_label_classification",
        ):
            raise InputError(f"{variant}: {self.checkpoint} gives scores, and does not choose among classes.")
        self.classes_of_its_labels(layout, folder, variant)

    def classes_of_its_labels(
        self, layout: Layout, folder: Path, variant: str = "NAME"
    ) -> list[Label | None]:
        """By name or by --label, never by position. None is a label that is left out."""
        labels, known = labels_of(folder), classes_by_name(layout)
        given = {key_of(label): meaning for label, meaning in self.added.labels.items()}
        meanings = [given.get(key_of(label), label) for label in labels]
        classes = listed(map(layout.name_of, layout.classes))
        unclear = [
            label
            for label, meaning in zip(labels, meanings, strict=True)
            if meaning != NO_LABEL and key_of(meaning) not in known
        ]
        if unclear:
            options = " ".join(f"--label {quote(f'{variant}:{label}=CLASS')}" for label in unclear[:5])
            raise InputError(
                f"{variant}: {self.checkpoint} has the labels {listed(labels)}, and the classes are "
                f"{classes}. Say which class each means, or - to leave one out: {options}"
            )
        found = [None if meaning == NO_LABEL else known[key_of(meaning)] for meaning in meanings]
        if lacking := [layout.name_of(label) for label in layout.classes if label not in found]:
            raise InputError(
                f"{variant}: of the labels {listed(labels)} of {self.checkpoint}, none means "
                f"{listed(lacking)}, so it could never be right there. Give --label "
                f"{quote(f'{variant}:LABEL=CLASS')}, or join or drop classes of the data with --label."
            )
        return found

    def sentence(self, data: TrainingData) -> str:
        return f"{plain_name(self.checkpoint)} was used as it is, with its own head and length limit"


def labels_of(folder: Path) -> list[str]:
    """In the order of its outputs. Transformers saves no names where they are its two usual ones."""
    named = read_json(folder / "config.json").get("id2label", {"0": "LABEL_0", "1": "LABEL_1"})
    return [str(named[number]) for number in sorted(named, key=int)]
