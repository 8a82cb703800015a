"""Turns raw cells into checked rows: `id`, the texts, `label`, attributes, `condition` and `category`."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from search_spaces.errors import InputError, unknown
from search_spaces.layout import ID, Column, Layout
from trainables.data.tables import RawTable, header_key, open_table

MAX_TEXT_CHARACTERS = 20_000
NO_GOLD_LABEL = ("-", "-1")

# training: every label and condition. evaluation: gold labels. prediction: texts. submission: labels.
Purpose = Literal["training", "evaluation", "prediction", "submission"]


@dataclass
class RowReader:
    layout: Layout
    # The user's own header for one of our columns.
    renamed: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in self.renamed:
            if name not in self.layout.column_names:
                raise unknown("column", name, self.layout.column_names)

    def read(self, path: Path, purpose: Purpose) -> pd.DataFrame:
        return self.check(open_table(path, self.header_score), purpose)

    def check(self, table: RawTable, purpose: Purpose) -> pd.DataFrame:
        layout = self.layout
        raw = self._wanted_cells(table, purpose)
        cells = raw.map(_as_text)
        cells = cells[(cells != "").any(axis=1)]
        if cells.empty:
            raise InputError(f"{table.source} has no rows.")
        rows = pd.DataFrame({"id": self._ids(table, raw, cells)})
        for name in layout.text_names if purpose != "submission" else []:
            rows[name] = _texts(table, cells[name], raw[name])
        if layout.label.name in cells:
            rows["label"] = self._labels(table, cells[layout.label.name], purpose)
        if purpose == "submission":
            return rows.reset_index(drop=True)
        if purpose == "prediction":
            return self._with_what_a_recipe_may_read(rows, cells).reset_index(drop=True)

        labelled = rows["label"].notna()
        if not labelled.any():
            raise InputError(f"{table.source} has no rows with a gold label.")
        if not labelled.all():
            self.notes.append(f"{table.source}: dropped {(~labelled).sum():,} rows with no gold label.")
        rows, cells = rows[labelled].infer_objects(), cells[labelled]
        for column in layout.attributes:
            if column.name in cells:
                rows[column.name] = _decoded(table, cells[column.name], column.spellings).infer_objects()
        rows["condition"] = self._conditions(table, rows, purpose)
        if layout.category.name in cells:
            rows["category"] = cells[layout.category.name].replace("", "none")
        return rows.reset_index(drop=True)

    def _with_what_a_recipe_may_read(self, rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        """An attribute with gaps is left out. Only a recipe that needs it has cause to refuse the file."""
        for column in self.layout.attributes:
            if column.name in cells and _keys(cells[column.name]).isin(column.spellings).all():
                rows[column.name] = [column.spellings[key] for key in _keys(cells[column.name])]
        if self.layout.category.name in cells:
            rows["category"] = cells[self.layout.category.name].replace("", "none")
        if "label" in rows and rows["label"].notna().all():
            rows["condition"] = self._named_conditions(rows)[0]
        return rows

    def further_column(self, table: RawTable, header: str) -> pd.Series:
        """Any column of a training table, as text, for the rows that `check` keeps."""
        ours = next((column for column in self.layout.columns if column.name == header), Column(header))
        keys = [header_key(name) for name in table.cells.columns]
        found = next((name for name in self._names(ours) if name in keys), None)
        if found is None:
            raise unknown(f"column of {table.source}", header, map(str, table.cells.columns[:20]))
        cells = self._wanted_cells(table, "training").map(_as_text)
        kept = (cells != "").any(axis=1) & ~_keys(cells[self.layout.label.name]).isin(NO_GOLD_LABEL)
        return table.cells.iloc[:, keys.index(found)][kept].map(_as_text).reset_index(drop=True)

    def _names(self, column: Column) -> list[str]:
        own = [self.renamed[column.name]] if column.name in self.renamed else []
        return [header_key(name) for name in (*own, column.name, *column.aliases)]

    def header_score(self, row: Sequence[Any]) -> int:
        keys = set(map(header_key, row))
        return sum(not keys.isdisjoint(self._names(column)) for column in self.layout.columns)

    def _wanted_cells(self, table: RawTable, purpose: Purpose) -> pd.DataFrame:
        layout = self.layout
        required = {
            "training": (*layout.texts, layout.label, *layout.attributes),
            "evaluation": (*layout.texts, layout.label),
            "prediction": layout.texts,
            "submission": (ID, layout.label),
        }[purpose]
        if table.cells.empty:
            raise InputError(f"{table.source} has no rows.")
        keys = [header_key(name) for name in table.cells.columns]
        wanted = {}
        for column in self.layout.columns:
            found = next((name for name in self._names(column) if name in keys), None)
            if column.name in self.renamed and found != self._names(column)[0] and purpose != "submission":
                absent = f"{table.source} has no column {self.renamed[column.name]!r}"
                # An evaluation set from elsewhere may use our own names.
                if purpose != "evaluation":
                    raise InputError(f"{absent}, which --column names.")
                self.notes.append(f"{absent}, so --column does not apply to it.")
            if found and keys.count(found) > 1:
                raise InputError(f"{table.source} has more than one column named {column.name!r}.")
            if found:
                wanted[column.name] = table.cells.iloc[:, keys.index(found)]
            elif column in required:
                header = ", ".join(repr(str(name)[:30]) for name in table.cells.columns[:20])
                raise InputError(
                    f"{table.source} has no column {self.renamed.get(column.name, column.name)!r}; "
                    f"its columns are {header}. Name yours with --column {column.name}=NAME."
                )
        return pd.DataFrame(wanted, dtype=object)

    def _ids(self, table: RawTable, raw: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
        if "id" not in cells:
            return pd.Series(range(len(cells)), index=cells.index)
        ids = cells["id"]
        _refuse_first(table, ids, ids == "", "the id is empty.")
        _refuse_first(table, ids, ids.duplicated(), "the id {value!r} is repeated.")
        given = raw["id"][cells.index]
        numbers = all(type(value) is int and abs(value) < 2**63 for value in given)
        return given.astype("int64") if numbers else ids

    def _labels(self, table: RawTable, cells: pd.Series, purpose: Purpose) -> pd.Series:
        layout = self.layout
        spellings = layout.label_spellings
        if purpose == "training":
            spellings = {text: label for text, label in spellings.items() if label in layout.classes}
        absent = {"prediction": (*NO_GOLD_LABEL, "", "hidden"), "submission": ()}.get(purpose, NO_GOLD_LABEL)
        labels = _decoded(table, cells, spellings | dict.fromkeys(absent))
        if purpose != "evaluation":
            return labels
        for coarse, covered in layout.coarse_labels.items():
            if (labels == coarse).any():
                cause = f"the label {{value!r}} stands in a set that also uses {coarse!r}."
                _refuse_first(table, cells, labels.isin(covered), cause)
            elif set(_keys(cells)) - set(absent) == {"0", "1"}:
                raise InputError(
                    f"{table.source} has only the labels 0 and 1, so 1 may mean {spellings['1']!r} "
                    f"or {coarse!r}. Write the labels as words."
                )
        return labels

    def _conditions(self, table: RawTable, rows: pd.DataFrame, purpose: Purpose) -> list[str]:
        conditions, expected = self._named_conditions(rows)
        if expected is None:
            expected = [str(label).lower() for label in self.layout.classes] if purpose == "training" else []
        if empty := sorted(set(expected) - set(conditions)):
            raise InputError(f"{table.source} has no rows for the condition {', '.join(empty)}.")
        return conditions

    def _named_conditions(self, rows: pd.DataFrame) -> tuple[list[str], Sequence[str] | None]:
        """Each row's, and those that the layout expects if they come from the attributes too."""
        layout = self.layout
        if layout.condition_of and all(name in rows for name in layout.attribute_names):
            labels = (rows[name] for name in ("label", *layout.attribute_names))
            return list(map(layout.condition_of, *labels)), layout.conditions
        return [str(label).lower() for label in rows["label"]], None


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", " ".join(cell.split()))
    if pd.isna(cell) is True:
        return ""
    # A column of whole numbers turns into floats in spreadsheets and data frames.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _texts(table: RawTable, cells: pd.Series, raw: pd.Series) -> pd.Series:
    name = cells.name
    nested = ~raw[cells.index].map(pd.api.types.is_scalar)
    _refuse_first(table, cells, nested, f"the {name} is {{value}}, not one text.")
    _refuse_first(table, cells, cells == "", f"the {name} is empty.")
    too_long = cells.str.len() > MAX_TEXT_CHARACTERS
    _refuse_first(
        table, cells, too_long, f"the {name} is over the limit of {MAX_TEXT_CHARACTERS:,} characters."
    )
    return cells


def _keys(cells: pd.Series) -> pd.Series:
    return cells.str.lower().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def _decoded(table: RawTable, cells: pd.Series, spellings: Mapping[str, Any]) -> pd.Series:
    keys = _keys(cells)
    known = ", ".join(text for text in spellings if text)
    _refuse_first(table, cells, ~keys.isin(spellings), f"unknown {cells.name} {{value!r}}. Known: {known}.")
    return pd.Series([spellings[key] for key in keys], index=cells.index, dtype=object)


def _refuse_first(table: RawTable, cells: pd.Series, wrong: pd.Series, cause: str) -> None:
    if wrong.any():
        number = wrong.idxmax()
        raise table.error(number, cause.format(value=cells[number][:60]))
