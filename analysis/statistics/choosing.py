"""Rows that chose a variant's settings or its epoch never judge it."""

from analysis.results import Results
from analysis.study.pairs import pairs_of
from analysis.study.points import Row
from analysis.study.study import Study


def why_not_judged(results: Results, row: Row, evaluation: str, name: str) -> str:
    """Why this set gives the variant no verdict, with what to do; or "". `name` is what to call it."""
    results = results.whole
    study, runs = results.study, results.runs
    remedy = _remedy(study, evaluation)
    if how := results.once(("chosen on", evaluation), lambda: study.chosen_on(evaluation)).get(row):
        if how == "optuna":
            return f"Optuna saw these rows when it proposed {name}: {_remedy(study, evaluation, False)}"
        if how == "function":
            return f"{name} takes these rows with their labels, so they may have chosen for it: {remedy}"
        return f"these rows chose the tuned values of {name}: {remedy}"
    if "epoch_chosen_by" not in runs or not study.data.has_validation_rows(evaluation):
        return ""
    runs = runs[(runs["model"] == row[0]) & (runs["variant"] == row[1]) & runs["chosen"]]
    if runs["epoch_chosen_by"].eq("first stage").any():
        return f"these rows chose the epoch of the model that {name} starts from: {remedy}"
    if all(results.cross_fitted(key, evaluation) for key in runs["key"][runs["epoch_chosen_by"] == "run"]):
        return ""
    if not study.data.is_validation(evaluation):
        return f"some of these rows are validation rows, which chose the epochs of {name}: {remedy}"
    if evaluation == results.headline:
        remedy = "run the study's command, which trains what it lacks"
    return f"these rows chose the epochs of {name}, whose other epochs' predictions are not stored: {remedy}"


def has_no_verdict(study: Study) -> bool:
    pairs = pairs_of(study)
    return bool(pairs) and len(_never_judged(study)) == len(pairs)


def no_verdict_warnings(study: Study) -> list[str]:
    """For a study that has yet to train."""
    if not (variants := _never_judged(study)):
        return []
    on = "" if has_no_verdict(study) else f" on {', '.join(dict.fromkeys(variants))}"
    return [
        f"This study will give no verdict{on}, because rows that choose a variant's settings, or the model "
        f"that it starts from, cannot also judge it. For verdicts, {_remedy(study, study.data.sets[0])}."
    ]


def _never_judged(study: Study) -> list[str]:
    """The variant of each comparison for one of whose sides every set chooses something."""
    starting = {point.row for point in study.points if point.starts_from_a_chosen_epoch}
    chosen = [
        {*study.chosen_on(name), *(starting if study.data.has_validation_rows(name) else ())}
        for name in study.data.sets
    ]
    return [pair.variant[1] for pair in pairs_of(study) if all(pair.sides & rows for rows in chosen)]


def _remedy(study: Study, evaluation: str, folds_help: bool = True) -> str:
    data = study.data
    is_seen = data.has_validation_rows if folds_help else data.is_seen_by_all_folds
    if fair := [name for name in data.sets if name != evaluation and not is_seen(name)]:
        return f"see {fair[0]}"
    return (
        "add --folds 5, --test or --eval"
        if folds_help and not data.is_cross_validated
        else "add --test or --eval"
    )
