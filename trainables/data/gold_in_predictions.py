"""Checks the gold labels that a file of predictions may hold beside its predictions."""

import pandas as pd

from search_spaces import InputError
from search_spaces.errors import Unreadable
from trainables.data.cells import as_text, keys_of
from trainables.data.formats.raw import header_key
from trainables.data.headers import GOLD_HEADERS, header_in
from trainables.data.hints import listed
from trainables.data.matching import PLACE
from trainables.data.rows import SetReader

# Of two files' gold labels. A few may have been corrected since.
LEAST_AGREEMENT = 0.9
# A file of predictions may have the gold label too, so these come first.
PREDICTED = ("prediction", "predictions", "predicted", "predicted_label", "pred", "pred_label", "y_pred")


def check_own_gold_labels(theirs: SetReader, rows: pd.DataFrame) -> None:
    """`rows` are the gold file's, matched to the predictions."""
    own = (header_in(theirs.table, name) for name in ("label", *GOLD_HEADERS))
    for header in set(own) - {None, *theirs.headers.values()}:
        own_gold = theirs.table.cells[header][theirs.kept].map(as_text).to_numpy()
        with_own_gold = rows.assign(prediction=own_gold[rows[PLACE]])
        _refuse_other_gold_labels(with_own_gold, theirs, header)
        _refuse_exchanged_classes(with_own_gold, theirs, header)


def _refuse_other_gold_labels(rows: pd.DataFrame, read: SetReader, header: object) -> None:
    """`prediction` has the gold labels that the file of predictions gives, in its own spelling."""
    pairs = rows.loc[rows["prediction"] != "", ["label", "prediction"]]
    sizes = pairs.value_counts()
    # Either may be the coarser.
    agreeing = max(sizes.groupby(name).max().sum() for name in pairs) if len(pairs) else 0
    if agreeing < LEAST_AGREEMENT * len(pairs):
        raise InputError(
            f"The column {header!r} of {read.table.source} differs from the gold label in "
            f"{len(pairs) - agreeing:,} of {len(pairs):,} rows, so the two files' rows may not match. If it "
            "holds no gold labels, remove or rename it."
        )


def _refuse_exchanged_classes(rows: pd.DataFrame, read: SetReader, header: object) -> None:
    """A file whose own gold labels name the classes the other way round has its predictions so too."""
    written = keys_of(rows["prediction"].astype(str))
    if (written == keys_of(rows["label"].astype(str))).mean() >= LEAST_AGREEMENT:
        return
    meant = written.astype(object).map(read.read_as).dropna()
    labels = rows["label"][meant.index].tolist()
    differing = sum(
        own != label for own, label in zip(read.layout.as_judged(meant.tolist(), labels), labels, strict=True)
    )
    if differing > (1 - LEAST_AGREEMENT) * len(labels):
        raise InputError(
            f"Read as its predictions are, the column {header!r} of {read.table.source} names another class "
            f"than the gold label in {differing:,} of {len(labels):,} rows. Say what the file's labels mean "
            f"with {read.hints.option('label', 'VALUE', 'CLASS')} or, if they are no gold labels, rename it."
        )


def refuse_a_copy_of_the_gold(gold: SetReader, read: SetReader, rows: pd.DataFrame) -> None:
    """A column that is nearly always right, and was not named as predictions, may be the gold labels."""
    if (agreement := (rows["prediction"] == rows["label"]).mean()) < LEAST_AGREEMENT:
        return
    label = read.layout.label.name
    others = [header for header in read.table.cells.columns if header not in ("", *read.headers.values())]
    if agreement < 1:
        # A good model is that right too, so another column must look like classes.
        cells, most = read.table.cells, len(read.layout.classes) + 1
        golds = set(map(header_key, GOLD_HEADERS))
        others = [
            each
            for each in others
            if header_key(each) not in golds and 1 < cells[each].map(as_text).nunique() <= most
        ]
    if others and not _is_named_as_predictions(read):
        cause = (
            f"In {agreement:.0%} of its rows, the column {read.headers[label]!r} of {read.table.source} is "
            f"the gold label, and the predictions may be in {listed(others)}. Name both columns."
        )
        raise Unreadable([cause], [each.hints.option("column", "label", "HEADER") for each in (gold, read)])


def refuse_the_gold_as_a_run(read: SetReader, rows: pd.DataFrame) -> None:
    """A copy of the gold file may lie in a system's folder, and would count as a perfect seed."""
    if (rows["prediction"] == rows["label"]).all() and not _is_named_as_predictions(read):
        header = read.headers[read.layout.label.name]
        cause = (
            f"In every row, the column {header!r} of {read.table.source} is the gold label. Leave that file "
            "out or, if it does hold predictions, name the column."
        )
        raise Unreadable([cause], [read.hints.option("column", "label", str(header))])


def _is_named_as_predictions(read: SetReader) -> bool:
    label = read.layout.label.name
    return label in read.hints.columns or header_key(read.headers[label]) in map(header_key, PREDICTED)
