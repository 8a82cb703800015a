"""Turns one set's cells into checked rows: `id`, the texts, `label`, attributes, `condition`, `category`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from analysis.metrics import BUILT_IN
from analysis.metrics.counts import BLANK_CATEGORY, NO_CATEGORY
from search_spaces.errors import InputError, unknown
from search_spaces.layout import ID, Column, Layout, Shape
from trainables.data.cells import as_text, checked_ids, checked_texts, keys_of, refuse_first
from trainables.data.headers import find_headers, lacking_headers, names_of, other_texts
from trainables.data.hints import SetHints, Unreadable, listed
from trainables.data.labels import (
    NO_LABEL,
    Meanings,
    alike_classes,
    classes_of,
    decoded,
    decoded_attribute,
    meanings_of,
)
from trainables.data.raw import RawTable, header_key

NO_GOLD_LABEL = (NO_LABEL, "-1")
MOST_CLASSES_SHOWN = 8
# training: every label and condition. evaluation: texts and gold labels. gold: those labels alone.
# prediction: texts. submission: ids and predicted labels.
Purpose = Literal["training", "evaluation", "gold", "prediction", "submission"]


class SetReader:
    """`table` is the whole set or, for predictions alone, its first chunk."""

    def __init__(self, table: RawTable, layout: Layout, hints: SetHints, purpose: Purpose) -> None:
        if table.cells.empty:
            raise InputError(f"{table.source} has no rows.")
        self.table, self.layout, self.hints, self.purpose = table, layout, hints, purpose
        self.headers = find_headers(table, layout, hints)
        self.remarks: list[str] = []
        self._counts: Counter[str] = Counter()
        if layout.is_open and not layout.classes:
            texts = [
                name
                for name in layout.text_names
                if name in (layout.text_names[0], *self.headers, *hints.columns)
            ]
            self.layout = layout.shaped(Shape(classes=[], texts=texts))
        if lack := lacking_headers(table, self.layout, hints, self.headers, self._required()):
            raise Unreadable.of_all([lack, *self._label_problems()])

    def whole(self) -> pd.DataFrame:
        """A row with no gold label is dropped, unless the rows are only to be predicted."""
        table, (raw, cells) = self.table, self.cells(self.table)
        if cells.empty:
            raise InputError(f"{table.source} has no rows.")
        meanings = self.meanings(cells[self.layout.label.name]) if self.layout.label.name in cells else None
        rows = self.rows(table, raw, cells, meanings)
        self.every_id = rows["id"]
        if self.purpose in ("training", "evaluation", "gold"):
            rows = self._with_conditions(rows, cells)
        if "label" in rows:
            self._count(cells[self.layout.label.name][rows.index], rows["label"])
        self.kept = rows.index
        return rows.reset_index(drop=True)

    def cells(self, table: RawTable) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Under our names and without blank rows: as they are, and as text."""
        raw = pd.DataFrame(
            {name: table.cells.get(header) for name, header in self.headers.items()},
            table.cells.index,
            dtype=object,
        )
        cells = raw.map(as_text)
        filled = (cells != "").any(axis=1)
        return raw[filled], cells[filled]

    def meanings(self, labels: pd.Series) -> Meanings:
        layout = self.layout
        if layout.is_open and not layout.classes:
            classes = classes_of(self.table, labels, self.hints, fewest=1 if self.purpose == "gold" else 2)
            self.layout = layout = layout.shaped(Shape(classes=classes, texts=layout.text_names))
            if alike := alike_classes(classes):
                self.remarks.append(
                    f"kept apart, though alike: {listed(alike)} (--label VALUE=CLASS joins them)"
                )
            if "-1" in classes:
                self.remarks.append(
                    f"-1 is a class ({self.hints.option('label', '-1', NO_LABEL)} would drop it)"
                )
        absent = {"prediction": (*NO_GOLD_LABEL, "", "hidden"), "submission": ()}.get(
            self.purpose, NO_GOLD_LABEL
        )
        return meanings_of(self.table, labels, layout, self.hints, absent, self.purpose != "training")

    def rows(
        self,
        table: RawTable,
        raw: pd.DataFrame,
        cells: pd.DataFrame,
        meanings: Meanings | None,
        first_id: int = 0,
    ) -> pd.DataFrame:
        numbers = pd.Series(range(first_id, first_id + len(cells)), index=cells.index)
        rows = pd.DataFrame({"id": checked_ids(table, cells["id"], raw["id"]) if "id" in cells else numbers})
        for column in self.layout.texts if self.purpose not in ("gold", "submission") else ():
            rows[column.name] = checked_texts(table, cells[column.name], raw[column.name])
        if meanings is not None:
            rows["label"] = decoded(cells[self.layout.label.name], meanings)
        return self._with_what_a_recipe_may_read(rows, cells) if self.purpose == "prediction" else rows

    def further_column(self, header: str) -> pd.Series:
        """Any column, as text, for the rows that `whole` gave."""
        table, columns = self.table, self.layout.columns
        ours = next(
            (column for column in columns if header in (column.name, *column.aliases)), Column(header)
        )
        keys = [header_key(name) for name in table.cells.columns]
        names = (
            names_of(ours, self.hints)
            if ours.name == header
            else [header_key(header), *names_of(ours, self.hints)]
        )
        if (found := next((name for name in names if name in keys), None)) is None:
            raise unknown(f"column of {table.source}", header, map(str, table.cells.columns[:20]))
        return table.cells.iloc[:, keys.index(found)][self.kept].map(as_text).reset_index(drop=True)

    def summary(self, rows: int) -> str:
        """One line that says how the set was read."""
        unread = self.layout.text_names if self.purpose in ("gold", "submission") else []
        used = {name: header for name, header in self.headers.items() if name in self.layout.column_names}
        taken = [
            name if name == header else f"{name} from {header!r}"
            for name, header in used.items()
            if name not in unread
        ]
        counts = [f"{name} {count:,}" for name, count in self._counts.most_common(MOST_CLASSES_SHOWN)]
        if len(self._counts) > MOST_CLASSES_SHOWN:
            counts.append(f"and {len(self._counts) - MOST_CLASSES_SHOWN:,} more")
        parts = [f"{rows:,} rows of {self.table.source}", ", ".join(taken), ", ".join(counts), *self.remarks]
        if self.purpose == "prediction" and "id" not in self.headers:
            parts.append("no id column, so the rows are numbered from 0")
        if self.table.quotes_are_text:
            parts.append('each " is text')
        if not unread and (others := other_texts(self.table, used)):
            parts.append(f"not read, though it looks like a text: {listed(others)}")
        return f"{self.hints.name or 'Read'}: {'; '.join(filter(None, parts))}."

    def _required(self) -> Sequence[Column]:
        layout = self.layout
        return {
            "training": (*layout.texts, layout.label, *layout.attributes),
            "evaluation": (*layout.texts, layout.label),
            "gold": (layout.label,),
            "prediction": layout.texts,
            "submission": (ID, layout.label),
        }[self.purpose]

    def _label_problems(self) -> list[InputError]:
        """So that one refusal names all that a file needs."""
        try:
            if self.layout.label.name in self.headers:
                self.meanings(self.cells(self.table)[1][self.layout.label.name])
        except InputError as error:
            return [error]
        return []

    def _count(self, written: pd.Series, labels: pd.Series) -> None:
        for (key, label), count in Counter(
            zip(keys_of(written).tolist(), labels.tolist(), strict=True)
        ).items():
            name = self.layout.name_of(label)
            if label is not None:
                self._counts[name if key == name.lower() else f"{name} ({key})"] += count

    def _with_conditions(self, rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        table, layout, labelled = self.table, self.layout, rows["label"].notna()
        if not labelled.any():
            raise InputError(f"{table.source} has no rows with a gold label.")
        if not labelled.all():
            self.remarks.append(f"dropped {(~labelled).sum():,} rows with no gold label")
        rows, cells = rows[labelled].infer_objects(), cells[labelled]
        for coarse, covered in layout.coarse_labels.items():
            if (rows["label"] == coarse).any():
                cause = f"the label {{value!r}} stands in a set that also uses {coarse!r}."
                refuse_first(table, cells[layout.label.name], rows["label"].isin(covered), cause)
        for column in layout.attributes:
            if column.name in cells:
                rows[column.name] = decoded_attribute(
                    table, cells[column.name], column.spellings
                ).infer_objects()
        rows["condition"] = self._conditions(rows)
        self._check_conditions(rows)
        if layout.category.name in cells:
            rows["category"] = self._categories(cells[layout.category.name])
        elif layout.is_open:
            self.remarks.append("no group column, so the groups are the classes")
        return rows

    def _with_what_a_recipe_may_read(self, rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        """An attribute with gaps is left out. Only a recipe that needs it has cause to refuse the file."""
        for column in self.layout.attributes:
            if column.name in cells and keys_of(cells[column.name]).isin(column.spellings).all():
                rows[column.name] = decoded(cells[column.name], column.spellings).infer_objects()
        if self.layout.category.name in cells:
            rows["category"] = cells[self.layout.category.name].replace("", NO_CATEGORY)
        if "label" in rows and rows["label"].notna().all():
            rows["condition"] = self._conditions(rows)
        return rows

    def _conditions(self, rows: pd.DataFrame) -> list[str]:
        layout = self.layout
        if layout.condition_of and all(name in rows for name in layout.attribute_names):
            traits: list[Any] = [rows[name] for name in ("label", *layout.attribute_names)]
            return list(map(layout.condition_of, *traits))
        return list(map(layout.name_of, rows["label"]))

    def _check_conditions(self, rows: pd.DataFrame) -> None:
        layout = self.layout
        empty = ", ".join(sorted(set(layout.training_conditions) - set(rows["condition"])))
        if empty and self.purpose == "training" and not layout.is_open:
            raise InputError(f"{self.table.source} has no rows for the condition {empty}.")
        needing = [
            metric.name for metric in BUILT_IN if set(metric.conditions) == set(layout.training_conditions)
        ]
        if empty and needing:
            columns = [name for name in layout.attribute_names if name not in rows]
            lack = f"the column {', '.join(columns)}" if columns else f"rows of the condition {empty}"
            self.remarks.append(f"no {' or '.join(needing).replace('_', ' ')}, for lack of {lack}")

    def _categories(self, cells: pd.Series) -> pd.Series:
        named = pd.Series(cells[cells != ""].unique())
        blank = BLANK_CATEGORY if NO_CATEGORY in set(named) else NO_CATEGORY
        self.remarks.append(f"{cells.nunique():,} values of {cells.name}")
        if empty := int((cells == "").sum()):
            self.remarks.append(f"{empty:,} rows have no group, and are the group {blank!r}")
        if len(named) and len(alike := named[named.str.lower().duplicated(keep=False)]):
            self.remarks.append(f"groups that differ only in letter case are kept apart: {listed(alike)}")
        return cells.replace("", blank)
