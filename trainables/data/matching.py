"""Finds each gold row's prediction: by id, else by text, else by order if the user says so."""

import pandas as pd

from search_spaces import InputError
from trainables.data.cells import as_text
from trainables.data.lacking import text_like
from trainables.data.rows import SetReader

MOST_NAMED = 5


def matched(
    gold: SetReader, rows: pd.DataFrame, predicted: SetReader, answers: pd.DataFrame, by_order: bool
) -> pd.DataFrame:
    """The gold `rows`, with `prediction`. Rows that were dropped from either file take part in the match."""
    ours, theirs, kind = _keys(gold, predicted, by_order)
    source, other = gold.table.source, predicted.table.source
    _refuse(theirs[~theirs.isin(ours)], f"{other} has {kind}s that {source} lacks")
    wanted = ours[gold.kept].reset_index(drop=True)
    predictions = pd.Series(answers["label"].to_numpy(), theirs[predicted.kept].to_numpy())
    lacking = ~wanted.isin(predictions.index)
    # `predict` gives an empty text no label, and a study drops such a row too.
    is_empty = lacking & wanted.isin(theirs) & (rows.filter(gold.layout.text_names) == "").any(axis=1)
    _refuse(wanted[lacking & ~is_empty], f"{other} has no prediction for")
    if is_empty.any():
        gold.dropped["empty text"] = int(is_empty.sum())
    return rows[~is_empty].assign(prediction=predictions[wanted[~is_empty]].to_numpy())


def _keys(gold: SetReader, predicted: SetReader, by_order: bool) -> tuple[pd.Series, pd.Series, str]:
    """What names each row of the two files, and what kind of name that is."""
    ids = [_column(each, each.headers["id"]) for each in (gold, predicted) if "id" in each.headers]
    texts = _texts(gold, predicted)
    if len(ids) == 2:
        # `predict` numbers the rows of a file with no ids, and those may look like another file's ids.
        if texts and set(texts[0]) == set(texts[1]) and ids[1].tolist() == list(map(str, predicted.numbers)):
            pairs = [set(zip(*each, strict=True)) for each in zip(ids, texts, strict=True)]
            if pairs[0] != pairs[1]:
                return _numbering_copies(texts[0]), _numbering_copies(texts[1]), "text"
        return ids[0], ids[1], "id"
    if texts:
        return _numbering_copies(texts[0]), _numbering_copies(texts[1]), "text"
    if not by_order:
        without = [each.table.source for each in (gold, predicted) if "id" not in each.headers]
        raise InputError(
            f"{' and '.join(without)} {'has' if len(without) == 1 else 'have'} no "
            "column of distinct ids, and the two files share no texts, so their rows cannot be matched. Give "
            "--column id=HEADER, or --by-order if both files have the rows in the same order."
        )
    if len(gold.numbers) != len(predicted.numbers):
        raise InputError(
            f"{gold.table.source} has {len(gold.numbers):,} rows and {predicted.table.source} has "
            f"{len(predicted.numbers):,}, so they cannot be matched by order."
        )
    places = gold.numbers.astype(str)
    are_places = "id" in predicted.headers and set(ids[0]) == set(places)
    return places, ids[0] if are_places else predicted.numbers.astype(str), "row"


def _texts(gold: SetReader, predicted: SetReader) -> tuple[pd.Series, pd.Series] | None:
    """Each text of the predictions is found in the gold column that has most of its values."""
    shown = [header for name, header in predicted.headers.items() if name in predicted.layout.text_names]
    shared = [header for header in text_like(predicted.table.cells) if header in gold.table.cells]
    theirs = [_column(predicted, header) for header in dict.fromkeys([*shown, *shared])]
    candidates = {header: _column(gold, header) for header in gold.table.cells.columns if theirs}
    pairs = []
    for cells in theirs:
        header = max(candidates, key=lambda header: candidates[header].isin(cells[cells != ""]).sum())
        if candidates[header].isin(cells[cells != ""]).any():
            gold.further_headers.append(header)
            pairs.append((candidates[header], cells))
    if not pairs:
        return None
    ours, found = (columns[0].str.cat(list(columns[1:]), " / ") for columns in zip(*pairs, strict=True))
    return ours, found


def _column(reader: SetReader, header: object) -> pd.Series:
    cells = reader.table.cells
    return cells.iloc[:, list(cells.columns).index(header)][reader.numbers.index].map(as_text)


def _numbering_copies(texts: pd.Series) -> pd.Series:
    """The second copy of a text in one file is the second in the other."""
    counts = texts.groupby(texts).cumcount()
    return texts.mask(counts > 0, texts + " (copy " + (counts + 1).astype(str) + ")")


def _refuse(keys: pd.Series, cause: str) -> None:
    if len(keys):
        more = f" and {len(keys) - MOST_NAMED:,} more" if len(keys) > MOST_NAMED else ""
        raise InputError(f"{cause}: {', '.join(repr(key[:60]) for key in keys[:MOST_NAMED])}{more}.")
