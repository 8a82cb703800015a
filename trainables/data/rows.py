"""Turns one set's cells into checked rows: `id`, the texts, `label`, attributes, `condition`, `category`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from analysis.metrics import BUILT_IN
from analysis.metrics.counts import NO_GROUP
from search_spaces.errors import InputError, Unreadable
from search_spaces.layout import Column, Layout, Shape
from trainables.data.cells import (
    as_text,
    checked_ids,
    checked_texts,
    commonest_spellings,
    keys_for_no_group,
    keys_of,
    refuse_first,
    spelt_plainly,
)
from trainables.data.formats.raw import RawTable
from trainables.data.headers import (
    column_at,
    find_headers,
    headers_behind,
    refuse_a_rival_label,
    with_derived_columns,
)
from trainables.data.hints import ABSENT, SetHints
from trainables.data.labels import (
    NO_LABEL,
    Meanings,
    classes_of,
    decoded,
    decoded_attribute,
    meanings_of,
)
from trainables.data.lacking import NO_LABELS, lacking_columns, refuse_an_unclear_text, refuse_half_a_pair

NO_GOLD_LABEL = (NO_LABEL, "-1")
# Of a set's rows. More empty cells than this are a wrong column or a broken file.
MOST_DROPPED = 0.1
# training: every label and condition. evaluation: texts and gold labels. gold: those labels alone.
# prediction: texts. submission: predicted labels.
Purpose = Literal["training", "evaluation", "gold", "prediction", "submission"]


class SetReader:
    """`table` is the whole set or, for predictions alone, its first chunk."""

    def __init__(self, table: RawTable, layout: Layout, hints: SetHints, purpose: Purpose) -> None:
        if table.cells.empty:
            raise InputError(f"{table.source} has no rows.")
        self.table = with_derived_columns(table, layout, hints)
        self.layout, self.hints, self.purpose = layout, hints, purpose
        self.headers = find_headers(self.table, layout, hints)
        # The columns that were read for a split or for units.
        self.further_headers: list[Any] = []
        # Where a set that only judges has other splits' rows too: the column that says so, and its own.
        self.judged: tuple[Any, pd.Index] | None = None
        # What `whole` found: remarks, those on groups, the rows dropped, and each class as written.
        self.remarks: list[str] = []
        self.grouping: list[str] = []
        self.dropped: dict[str, int] = {}
        self.counts: Counter[str] = Counter()
        self.read_as: Meanings = {}
        self.checked = pd.DataFrame()
        # By header, those that have been matched with another file's. Many files may be.
        self.whole_columns: dict[Any, pd.Series] = {}
        named = [name for name, header in hints.columns.items() if header != ABSENT]
        if layout.is_open and not layout.classes:
            texts = [
                name for name in layout.text_names if name in (layout.text_names[0], *self.headers, *named)
            ]
            self.layout = layout.shaped(Shape(classes=[], texts=texts))
            if purpose == "training" and len(texts) == 1:
                refuse_half_a_pair(self.table, layout, hints, self.headers)
        needed = [c.name for c in self.layout.columns if c in self._required() or c.name in named]
        if lacking := [name for name in needed if name not in self.headers]:
            lack = lacking_columns(self.table, self.layout, hints, self.headers, lacking)
            raise Unreadable.of_all([lack, *self._label_problems()])
        if (layout.classes or not layout.is_open) and purpose not in ("gold", "submission"):
            refuse_an_unclear_text(self.table, self.layout, hints, self.headers)

    def whole(self, group_spellings: dict[str, str] | None = None) -> pd.DataFrame:
        """Rows keep the table's index. `group_spellings` gains this set's, so that all sets share them."""
        raw, cells = self.cells(self.table)
        if cells.empty:
            raise InputError(f"{self.table.source} has no rows.")
        numbers = pd.Series(range(len(cells)), cells.index)
        if self.purpose not in ("prediction", "submission"):
            refuse_a_rival_label(self.table, self.layout, self.hints, self.headers)
        if self.judged:
            header, is_judged = self.judged[0], cells.index.isin(self.judged[1])
            self.further_headers.append(header)
            self._drop(f"in another split, by the column {header!r}", (~is_judged).sum())
            cells = cells[is_judged]
        if self.purpose != "prediction":
            cells = self._without_empty_rows(cells)
            raw = raw.loc[cells.index]
        if (
            "id" in cells
            and ((cells["id"] == "") | cells["id"].duplicated()).any()
            and self.passes_over_ids()
        ):
            cells = cells.drop(columns="id")
        meanings = self.meanings(cells[self.layout.label.name]) if self.layout.label.name in cells else None
        rows = self.rows(self.table, raw, cells, meanings, numbers)
        if self.purpose in ("training", "evaluation", "gold"):
            rows = self._with_conditions(rows, cells)
            if self.layout.category.name in cells:
                rows = self._with_groups(rows, cells, {} if group_spellings is None else group_spellings)
            elif self.layout.is_open:
                self.grouping.append("no group column, so the groups are the classes")
        if "label" in rows:
            self._count(cells[self.layout.label.name][rows.index], rows["label"])
        self.kept, self.numbers, self.checked = rows.index, numbers, rows
        return rows

    def passes_over_ids(self) -> bool:
        """For ids that are empty or repeated. It does where the column was only guessed to be the id."""
        if "id" in self.hints.headers or self.purpose == "submission":
            return False
        self.remarks.append(f"{self.headers.pop('id')!r} has repeated or empty values, so it is not the id")
        return True

    def cells(self, table: RawTable) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Under our names and without blank rows: as they are, and as text."""
        table = with_derived_columns(table, self.layout, self.hints)
        raw = pd.DataFrame(
            {name: table.cells.get(header) for name, header in self.headers.items()},
            table.cells.index,
            dtype=object,
        )
        try:
            cells = raw.map(as_text)
        except UnicodeDecodeError as error:
            raise InputError(f"{table.source} has bytes that are not UTF-8: {error.object[:40]!r}.") from None
        unfilled = table.cells[(cells == "").all(axis=1)]
        # In a file of texts alone, an empty one keeps its place.
        keeps_them = self.purpose == "prediction" and table.cells.shape[1] == 1
        blank = unfilled.index[(unfilled.map(_is_blank)).all(axis=1) & (not keeps_them)]
        return raw.drop(blank), cells.drop(blank)

    def meanings(self, labels: pd.Series) -> Meanings:
        layout = self.layout
        if layout.is_open and not layout.classes:
            classes = classes_of(self.table, labels, self.hints, only_judges=self.purpose == "gold")
            self.layout = layout = layout.shaped(Shape(classes=classes, texts=layout.text_names))
            if "-1" in classes:
                self.remarks.append("-1 is a class")
        absent: tuple[str, ...] = {"prediction": (*NO_GOLD_LABEL, "", "hidden"), "submission": ()}.get(
            self.purpose, marks_of_no_label(keys_of(labels))
        )
        return meanings_of(self.table, labels, layout, self.hints, absent, self.purpose != "training")

    def rows(
        self,
        table: RawTable,
        raw: pd.DataFrame,
        cells: pd.DataFrame,
        meanings: Meanings | None,
        numbers: pd.Series,
    ) -> pd.DataFrame:
        """`numbers` are the ids of a table that has none."""
        ids = checked_ids(table, cells["id"], raw["id"]) if "id" in cells else numbers[cells.index]
        rows = pd.DataFrame({"id": ids})
        for name in (name for name in self.layout.text_names if name in cells):
            is_read = self.purpose not in ("gold", "submission")
            rows[name] = checked_texts(table, cells[name], raw[name]) if is_read else cells[name]
        if meanings is not None:
            rows["label"] = decoded(cells[self.layout.label.name], meanings)
        return self._with_what_a_recipe_may_read(rows, cells) if self.purpose == "prediction" else rows

    def further_column(self, header: Any) -> pd.Series | None:
        """A column under the table's name for it or ours, as text, for the rows that `whole` gave."""
        ours = next((c.name for c in self.layout.columns if header in (c.name, *c.aliases)), None)
        names = [self.headers.get(header), header, self.headers.get(ours or "")]
        for name in (name for name in names if name is not None):
            if (cells := column_at(self.table, str(name))) is not None:
                return cells[self.kept].map(as_text).reset_index(drop=True)
        return None

    def unread_headers(self) -> list[Any]:
        """A column with neither a header nor a value is none."""
        used = [h for name, h in self.headers.items() if name in self.layout.column_names]
        read = {
            each for header in (*used, *self.further_headers) for each in headers_behind(self.table, header)
        }
        return [
            header
            for header, cells in self.table.cells.items()
            if header not in read and (header != "" or not cells.map(_is_blank).all())
        ]

    def _required(self) -> Sequence[Column]:
        layout = self.layout
        return {
            "training": (*layout.texts, layout.label, *layout.attributes),
            "evaluation": (*layout.texts, layout.label),
            "gold": (layout.label,),
            "prediction": layout.texts,
            "submission": (layout.label,),
        }[self.purpose]

    def _label_problems(self) -> list[InputError]:
        """So that one refusal names all that a file needs."""
        try:
            if self.layout.label.name in self.headers:
                labels = self.cells(self.table)[1][self.layout.label.name]
                self.meanings(labels[labels != ""])
        except InputError as error:
            return [error]
        return []

    def _without_empty_rows(self, cells: pd.DataFrame) -> pd.DataFrame:
        label, is_scored = self.layout.label.name, self.purpose in ("gold", "submission")
        names = [
            *([] if is_scored else self.layout.text_names),
            *([] if "" in self.hints.labels else [label]),
        ]
        empty = cells[names] == ""
        if self.purpose == "evaluation" and (cells[label] == "").all():
            raise InputError(f"{self.table.source} has no rows with a gold label. {NO_LABELS}")
        if (count := empty.any(axis=1).sum()) > MOST_DROPPED * len(cells) and self.purpose != "submission":
            name = empty.sum().idxmax()
            cause = (
                f"the {name} is empty. Such rows are dropped only up to a tenth of a set, and here they are "
                f"{count:,} of {len(cells):,}."
            )
            refuse_first(self.table, cells[name], empty[name], cause)
        for name in names:
            self._drop(f"empty {name}", (cells[name] == "").sum())
            cells = cells[cells[name] != ""]
        return cells

    def _drop(self, cause: str, count: int) -> None:
        if count:
            self.dropped[cause] = int(count)

    def _count(self, written: pd.Series, labels: pd.Series) -> None:
        pairs = Counter(zip(keys_of(written).tolist(), labels.tolist(), strict=True))
        self.read_as = dict(pairs.keys())
        spellings = Counter(label for _, label in pairs)
        for (key, label), count in pairs.items():
            name = self.layout.name_of(label)
            if label is not None:
                # A range of numbers has too many values to list.
                self.counts[name if key == name.lower() or spellings[label] > 2 else f"{name} ({key})"] += (
                    count
                )

    def _with_conditions(self, rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        table, layout, labelled = self.table, self.layout, rows["label"].notna()
        if not labelled.any():
            raise InputError(f"{table.source} has no rows with a gold label. {NO_LABELS}")
        self._drop("no gold label", (~labelled).sum())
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
        return rows

    def _with_what_a_recipe_may_read(self, rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        """An attribute with gaps is left out. Only a recipe that needs it has cause to refuse the file."""
        for column in self.layout.attributes:
            if column.name in cells and keys_of(cells[column.name]).isin(column.spellings).all():
                rows[column.name] = decoded(cells[column.name], column.spellings).infer_objects()
        if self.layout.category.name in cells:
            rows["category"] = spelt_plainly(cells[self.layout.category.name]).replace("", NO_GROUP)
        if "label" in rows and rows["label"].notna().all():
            rows["condition"] = self._conditions(rows)
        return rows

    def _conditions(self, rows: pd.DataFrame) -> list[str]:
        layout = self.layout
        if layout.condition_of and all(name in rows for name in layout.attribute_names):
            traits: list[Any] = [rows[name] for name in ("label", *layout.attribute_names)]
            return list(map(layout.condition_of, *traits))
        names = {label: layout.name_of(label) for label in rows["label"].unique()}
        return [names[label] for label in rows["label"].tolist()]

    def _check_conditions(self, rows: pd.DataFrame) -> None:
        layout = self.layout
        empty = ", ".join(sorted(set(layout.training_conditions) - set(rows["condition"].unique())))
        if empty and self.purpose == "training" and not layout.is_open:
            raise InputError(f"{self.table.source} has no rows for the condition {empty}.")
        needing = [
            metric.name for metric in BUILT_IN if set(metric.conditions) == set(layout.training_conditions)
        ]
        if empty and needing:
            columns = [name for name in layout.attribute_names if name not in rows]
            lack = f"the column {', '.join(columns)}" if columns else f"rows of the condition {empty}"
            self.remarks.append(f"no {' or '.join(needing).replace('_', ' ')}, for lack of {lack}")

    def _with_groups(
        self, rows: pd.DataFrame, cells: pd.DataFrame, spellings: dict[str, str]
    ) -> pd.DataFrame:
        """Like labels, groups that differ only in letter case, or as 1 and 1.0 do, are one."""
        written = cells[self.layout.category.name][rows.index]
        found = commonest_spellings(written)
        absent = dict.fromkeys(keys_for_no_group(written), NO_GROUP)
        spellings.update(found | absent | spellings)
        groups = keys_of(written).map(spellings)
        self.grouping.append(f"{groups[groups != NO_GROUP].nunique():,} values of {written.name}")
        if empty := int((groups == NO_GROUP).sum()):
            self.grouping.append(f"{empty:,} rows have no group, and are never the worst group")
        return rows.assign(category=groups)


def marks_of_no_label(keys: pd.Series) -> tuple[str, ...]:
    """Where -1 has many rows it is a class, as in a set of -1 and 1."""
    return (NO_LABEL,) if MOST_DROPPED < (keys == "-1").mean() < 1 else NO_GOLD_LABEL


def _is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str | bytes) else pd.isna(cell) is True
