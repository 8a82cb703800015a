"""Finds each gold row's prediction: by id, else by text, else by order if the user says so."""

from shlex import quote

import pandas as pd

from search_spaces import InputError
from trainables.data.cells import as_text
from trainables.data.groups import groups_of
from trainables.data.lacking import text_like
from trainables.data.rows import SetReader

MOST_NAMED, LETTERS_COMPARED = 5, 20
# The column that says which of the answers a gold row got.
PLACE = "place"
# The fields of a stored run's predictions. Where the gold rows have no ids, its ids are their numbers.
OUR_OWN = {"id", "label", "prediction", "probabilities"}


def matched(
    gold: SetReader, rows: pd.DataFrame, predicted: SetReader, answers: pd.DataFrame, by_order: bool
) -> pd.DataFrame:
    """The gold `rows`, with `prediction` and `PLACE`. Each file's dropped rows take part in the match."""
    ours, theirs, kind = _keys(gold, predicted, by_order)
    predicted.remarks.append(f"matched by {'order' if kind == 'row' else kind}")
    if kind == "text":
        if not by_order:
            _refuse_ties(ours[gold.kept], rows, theirs[predicted.kept], answers)
        ours, theirs = _numbering_copies(ours), _numbering_copies(theirs)
    source, other = gold.table.source, predicted.table.source
    _refuse(theirs[~theirs.isin(ours)], f"{other} has {kind}s that {source} lacks")
    wanted = ours[gold.kept].reset_index(drop=True)
    places = pd.Index(theirs[predicted.kept]).get_indexer(pd.Index(wanted))
    lacking = pd.Series(places < 0)
    # `predict` gives an empty text no label, and a study drops such a row too.
    is_empty = lacking & wanted.isin(theirs) & (rows.filter(gold.layout.text_names) == "").any(axis=1)
    _refuse(wanted[lacking & ~is_empty], f"{other} has no prediction for")
    if is_empty.any():
        gold.dropped["empty text"] = int(is_empty.sum())
    places = places[~is_empty]
    return rows[~is_empty].assign(prediction=answers["label"].to_numpy()[places], **{PLACE: places})


def _keys(gold: SetReader, predicted: SetReader, by_order: bool) -> tuple[pd.Series, pd.Series, str]:
    """What names each row of the two files, and what kind of name that is."""
    ids = [_column(each, each.headers["id"]) for each in (gold, predicted) if "id" in each.headers]
    texts = _texts(gold, predicted)
    if (
        len(ids) == 2
        and (texts or not by_order)
        and (_names_the_id(gold, predicted) or not _belie(ids, texts))
    ):
        _refuse_other_texts(gold, predicted, ids)
        return ids[0], ids[1], "id"
    if texts:
        return texts[0], texts[1], "text"
    if len(ids) == 1 and "id" not in gold.headers and OUR_OWN.issubset(predicted.table.cells.columns):
        return gold.numbers.astype(str), ids[0], "id"
    if not by_order:
        without = [each.table.source for each in (gold, predicted) if "id" not in each.headers]
        raise InputError(
            f"{' and '.join(without)} {'has' if len(without) == 1 else 'have'} no column of distinct ids, "
            "and the two files share no texts, so their rows cannot be matched. Give --column id=HEADER, or "
            "--by-order if both files have the rows in the same order."
        )
    _check_the_order(gold, predicted, ids)
    return gold.numbers.astype(str), predicted.numbers.astype(str), "row"


def _check_the_order(gold: SetReader, predicted: SetReader, ids: list[pd.Series]) -> None:
    if len(gold.numbers) != len(predicted.numbers):
        raise InputError(
            f"{gold.table.source} has {len(gold.numbers):,} rows and {predicted.table.source} has "
            f"{len(predicted.numbers):,}, so they cannot be matched by order."
        )
    ours = (ids[0] if "id" in gold.headers else gold.numbers.astype(str)).tolist()
    if "id" in predicted.headers and set(ids[-1]) == set(ours) and ids[-1].tolist() != ours:
        raise InputError(
            f"The ids of {predicted.table.source} name the gold rows, in another order than its lines. If "
            "the ids are right, sort it by them. If its order is right, remove that column."
        )


def _names_the_id(gold: SetReader, predicted: SetReader) -> bool:
    return "id" in gold.hints.headers | predicted.hints.headers


def _belie(ids: list[pd.Series], texts: tuple[pd.Series, pd.Series] | None) -> bool:
    """Whether a prediction has the text of a gold row with another id, as where `predict` numbered them."""
    return bool(
        texts and (texts[1].isin(texts[0]) & (ids[1].map(texts[0].set_axis(ids[0])) != texts[1])).any()
    )


def _refuse_other_texts(gold: SetReader, predicted: SetReader, ids: list[pd.Series]) -> None:
    """A text may have been cleaned or cut for the model, so only its first letters are compared."""
    name = gold.layout.text_names[0]
    if _names_the_id(gold, predicted) or not (name in gold.headers and name in predicted.headers):
        return
    ours, theirs = (
        _column(each, each.headers[name])
        .str.lower()
        .str.replace(r"\W", "", regex=True)
        .str[:LETTERS_COMPARED]
        for each in (gold, predicted)
    )
    if (ids[1].map(ours.set_axis(ids[0])).fillna(theirs) != theirs).mean() > 0.5:
        raise InputError(
            f"Under most ids, {predicted.table.source} has another text than {gold.table.source}. If the ids "
            f"are right all the same, give --column {quote('id=' + str(gold.headers['id']))}."
        )


def _refuse_ties(ours: pd.Series, rows: pd.DataFrame, theirs: pd.Series, answers: pd.DataFrame) -> None:
    """Rows with one text could be matched only by their order, which matters if both sides differ."""
    kinds = pd.Series(groups_of(rows)).groupby(ours.to_numpy()).nunique()
    guesses = answers["label"].groupby(theirs.to_numpy()).nunique()
    _refuse(
        kinds.index[kinds > 1].intersection(guesses.index[guesses > 1]).to_series(),
        "Give the predictions ids or every text, or --by-order. Rows with other gold labels and other "
        "predictions share the text",
    )


def _texts(gold: SetReader, predicted: SetReader) -> tuple[pd.Series, pd.Series] | None:
    """Each text of the predictions is found in the gold column that has most of its values."""
    named = [header for name, header in predicted.headers.items() if name in predicted.layout.text_names]
    label = gold.layout.label.name
    # A long class name looks like a text, and says nothing of which row it is.
    others = [
        header
        for header in text_like(predicted.table.cells)
        if header != predicted.headers[label]
        and _column(predicted, header).nunique() > len(predicted.layout.classes)
    ]
    headers = dict.fromkeys([*named, *others])
    candidates = {
        header: _column(gold, header)
        for header in gold.table.cells.columns
        if headers and header != gold.headers[label]
    }
    pairs = []
    for header in headers if candidates else ():
        cells = _column(predicted, header)
        shares = {name: cells[cells != ""].isin(column).mean() for name, column in candidates.items()}
        # A column such as a rationale may match a gold text here and there.
        if shares[best := max(shares, key=shares.__getitem__)] > (0 if header in named else 0.5):
            gold.further_headers.append(best)
            predicted.further_headers.append(header)
            pairs.append((candidates[best], cells))
    if not pairs:
        return None
    ours, found = (columns[0].str.cat(list(columns[1:]), " / ") for columns in zip(*pairs, strict=True))
    return ours, found


def _column(reader: SetReader, header: object) -> pd.Series:
    """As objects, since `isin` is a hundred times slower on Arrow's strings."""
    if header not in reader.whole_columns:
        cells = reader.table.cells.iloc[:, list(reader.table.cells.columns).index(header)]
        reader.whole_columns[header] = cells[reader.numbers.index].map(as_text).astype(object)
    return reader.whole_columns[header]


def _numbering_copies(texts: pd.Series) -> pd.Series:
    """The second copy of a text in one file is the second in the other."""
    counts = texts.groupby(texts).cumcount()
    return texts.mask(counts > 0, texts + " (copy " + (counts + 1).astype(str) + ")")


def _refuse(keys: pd.Series, cause: str) -> None:
    if len(keys):
        more = f" and {len(keys) - MOST_NAMED:,} more" if len(keys) > MOST_NAMED else ""
        raise InputError(f"{cause}: {', '.join(repr(key[:60]) for key in keys[:MOST_NAMED])}{more}.")
