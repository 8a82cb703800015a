"""`--keep-models best`: keeps the model of a study's best run so far, for each encoder."""

from tuner.store.store import Store


class BestModels:
    def __init__(self, store: Store, study: str) -> None:
        self.store, self.study = store, study
        self.best: dict[str, tuple[float, str]] = {}

    def consider(self, key: str, encoder: str, merit: float, just_trained: bool) -> None:
        if self.store.model(key) is None or self.best.get(encoder, (0, ""))[1] == key:
            return
        if just_trained:
            self.store.claim_model(key, self.study)
        loser, self.best[encoder] = sorted([(merit, key), self.best.get(encoder, (merit, key))])
        if loser != self.best[encoder]:
            self.store.drop_model(loser[1], self.study)
