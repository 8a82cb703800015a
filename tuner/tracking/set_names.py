"""Names evaluation sets in MLflow, where studies share runs and may give one name to different rows."""

from collections import defaultdict
from collections.abc import Sequence

from analysis.study.data_facts import folds_of
from tuner.store.records import StudyRecord

# A point's key, and a fold.
Place = tuple[str, int | None]


class SetNames:
    """A name in dispute gets part of the rows' hash in every study, so no figure changes its meaning."""

    def __init__(self, studies: Sequence[StudyRecord]) -> None:
        claims: dict[tuple[Place, str], list[tuple[StudyRecord, str]]] = defaultdict(list)
        for study in sorted(studies, key=lambda study: study.created):
            for point in study.points:
                for fold in folds_of(len(study.data.splits)):
                    for name, rows_hash in study.data.sets_of(fold).items():
                        claims[(point.point, fold), name].append((study, rows_hash))
        # By study, then by its own name for the set.
        self.of = {study.name: {name: name for name in study.data.evaluations} for study in studies}
        # By study, those that it disputes a name with.
        self.rivals: dict[str, set[str]] = defaultdict(set)
        for (_, name), claim in claims.items():
            for study, _ in claim if len({rows_hash for _, rows_hash in claim}) > 1 else ():
                self.of[study.name][name] = f"{name}_{study.data.evaluations[name][:6]}"
                self.rivals[study.name] |= {other.name for other, _ in claim} - {study.name}
        # For each place's runs, the hash of each set's rows.
        self.rows: dict[Place, dict[str, str]] = defaultdict(dict)
        for (place, name), claim in claims.items():
            self.rows[place] |= {self.of[study.name][name]: rows_hash for study, rows_hash in claim}
            # The first keeps the plain name too. A named study may have gained the set after another did.
            if not claim[0][0].question.is_named:
                self.rows[place][name] = claim[0][1]
