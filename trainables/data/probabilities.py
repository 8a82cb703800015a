"""Reads the probabilities that a file of predictions may have beside its labels."""

import re

import pandas as pd

from search_spaces import InputError
from trainables.data.cells import key_of
from trainables.data.hints import listed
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
    known = {key_of(name): label for name, label in layout.label_spellings.items() if not name.isdigit()}
    known |= {key_of(label): label for label in layout.classes} | dict(reader.read_as)
    classes = [known.get(key_of(name)) for name in written.columns]
    if written.empty or not set(classes) >= set(layout.classes):
        return None
    reader.further_headers += headers
    shares = written.replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if (wrong := ~(shares >= 0).all(axis=1) | (abs(shares.sum(axis=1) - 1) > TOLERANCE)).any():
        raise InputError(
            f"{table.place(cells.index[wrong][0])}: the probabilities of {listed(written.columns)} are not "
            "numbers that sum to 1. Mend them, or remove those columns."
        )
    of_classes = {
        layout.name_of(each): shares[:, [label == each for label in classes]].sum(axis=1)
        for each in layout.classes
    }
    return pd.DataFrame(of_classes)
