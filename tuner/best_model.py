"""`--keep-models best`: keeps the model of a study's best run so far, for each encoder."""

from trainables.files import remove
from trainables.job import MODEL_CARD
from tuner.store import Store

# In a model's folder: the study that may delete it. A model without it is never deleted.
CLAIM = "kept-as-best-of"


class BestModels:
    def __init__(self, store: Store, study: str) -> None:
        self.store, self.study = store, study
        self.best: dict[str, tuple[float, str]] = {}

    def consider(self, key: str, encoder: str, merit: float, just_trained: bool) -> None:
        folder = self.store.model(key)
        if folder is None or self.best.get(encoder, (0, ""))[1] == key:
            return
        if just_trained:
            (folder / CLAIM).write_text(self.study)
        ranked = sorted([(merit, key), self.best.get(encoder, (merit, key))])
        self.best[encoder] = ranked[1]
        loser = self.store.model(ranked[0][1]) if ranked[0] != ranked[1] else None
        if loser and (loser / CLAIM).exists() and (loser / CLAIM).read_text() == self.study:
            (loser / MODEL_CARD).unlink()
            remove(loser)
