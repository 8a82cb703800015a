"""The line that says how a set was read."""

from collections import Counter
from collections.abc import Mapping

from trainables.data.lacking import text_like
from trainables.data.rows import SetReader

MOST_CLASSES_SHOWN, MOST_PASSED_OVER_SHOWN = 8, 100


def reading_line(name: str, reader: SetReader, rows: int, passed_over: list[str]) -> str:
    taken = [
        ours if ours == header else f"{ours} from {header!r}"
        for ours, header in reader.headers.items()
        if ours in reader.layout.column_names
    ]
    parts = [f"{rows:,} rows of {reader.table.source}", ", ".join(taken), in_counts(reader.counts)]
    parts += [
        f"dropped {count:,} {'row' if count == 1 else 'rows'} ({why})"
        for why, count in reader.dropped.items()
    ]
    parts += [*reader.grouping, *reader.remarks]
    if reader.purpose == "prediction" and "id" not in reader.headers:
        parts.append("no id column, so the rows are numbered from 0")
    if reader.table.quotes_are_text:
        parts.append('each " is text')
    if passed_over:
        parts.append(f"passed over: {_some(passed_over, MOST_PASSED_OVER_SHOWN)}")
    return f"{name or 'Read'}: {'; '.join(filter(None, parts))}."


def passed_over_by(reader: SetReader) -> list[str]:
    """The columns, sheets and files that it did not read."""
    texts = text_like(reader.table.cells)
    columns = [
        ("a column with no header" if header == "" else f"the column {header!r}")
        + (" (it looks like a text)" if header in texts else "")
        for header in reader.unread_headers()
    ]
    return [*columns, *reader.table.passed_over]


def in_counts(counts: Mapping[str, int]) -> str:
    return _some([f"{name} {count:,}" for name, count in Counter(counts).most_common()], MOST_CLASSES_SHOWN)


def _some(parts: list[str], most: int) -> str:
    return ", ".join([*parts[:most], *([f"and {len(parts) - most:,} more"] if len(parts) > most else [])])
