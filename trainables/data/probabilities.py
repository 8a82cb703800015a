"""Reads the probabilities that a file of predictions may have beside its labels."""

import re

import pandas as pd

from search_spaces import InputError
from search_spaces.errors import Unreadable
from trainables.data.cells import as_text, key_of, keys_of
from trainables.data.hints import listed
from trainables.data.labels import NO_LABEL, given_classes
from trainables.data.rows import SetReader

# As `predict --details` nests them, and as a data frame spreads them.
NESTED, SPREAD = "probabilities", re.compile(r"(?:probabilities|probability|probs?)[_.](.+)", re.IGNORECASE)
# Files round them.
TOLERANCE = 0.02


def probabilities_of(reader: SetReader) -> pd.DataFrame | None:
    """For the rows that were kept, with a column for each class. None where the file has none."""
    table, layout = reader.table, reader.layout
    cells = table.cells.loc[reader.kept]
    if NESTED in cells and all(isinstance(cell, dict) for cell in cells[NESTED]):
        headers, written = [NESTED], pd.DataFrame(cells[NESTED].tolist())
    else:
        found = {header: named[1] for header in cells if (named := SPREAD.fullmatch(str(header)))}
        headers, written = list(found), cells[list(found)].rename(columns=found)
    meanings = _meanings(reader, written.columns.map(as_text))
    if written.empty or not set(meanings) >= set(map(layout.name_of, layout.classes)):
        return None
    reader.further_headers += headers
    shares = written.replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if (wrong := ~(shares >= 0).all(axis=1) | (abs(shares.sum(axis=1) - 1) > TOLERANCE)).any():
        raise InputError(
            f"{table.place(cells.index[wrong][0])}: the probabilities of {listed(written.columns)} are not "
            "numbers that sum to 1. Mend them, or remove those columns."
        )
    names = [*map(layout.name_of, layout.classes)]
    further = [name for name in dict.fromkeys(meanings) if name not in (*names, NO_LABEL)]
    if further and reader.hints.labels:
        cause = f"{table.source} has probabilities of {listed(further)}. Say which class each belongs to."
        raise Unreadable([cause], [reader.hints.option("label", name, "CLASS") for name in further])
    kept = pd.DataFrame(
        {name: shares[:, [each == name for each in meanings]].sum(axis=1) for name in (*names, *further)}
    )
    return kept.div(kept.sum(axis=1), axis=0).fillna(1 / kept.shape[1]) if NO_LABEL in meanings else kept


def _meanings(reader: SetReader, names: pd.Index) -> list[str]:
    """The name of each one's class, also where no row is predicted as it. One with no class keeps its own."""
    layout, keys = reader.layout, keys_of(pd.Series(names, dtype=str))
    usual = {key_of(name): label for name, label in layout.label_spellings.items() if not name.isdigit()}
    usual |= {key_of(label): label for label in layout.classes}
    given = given_classes(reader.table, keys, reader.hints)
    known = usual | {key: usual.get(key_of(name), name) for key, name in given.items()} | reader.read_as
    # A header often has no spaces.
    known = {key.replace(" ", mark): label for key, label in known.items() for mark in "_."} | known
    labels = (known.get(key, name) for key, name in zip(keys, names, strict=True))
    return [
        layout.name_of(label) if label in layout.classes else NO_LABEL if label is None else str(label)
        for label in labels
    ]
