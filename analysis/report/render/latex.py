"""Text and tables as LaTeX that fits a two-column page. Users' text stays text."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from analysis.report.render.table import Cell, Table, is_best

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After \\, LaTeX would read a bracket or a star as an option.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "·": r"$\cdot$",
    "×": r"$\times$",
    "▲": r"$\uparrow$",
    "▼": r"$\downarrow$",
    "≈": r"$\approx$",
    '"': r"\texttt{\char34}",
    "†": r"$\dagger$",
    "λ": r"$\lambda$",
    "α": r"$\alpha$",
    "γ": r"$\gamma$",
    "σ": r"$\sigma$",
}
# What pdfLaTeX's default font encoding lacks. Such a character is written as its code point.
_BEYOND_LATEX = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ–—‘’“”]")
# In points, at \small. The page is ACL's, with a little to spare, because the widths are estimates.
COLUMN, PAGE, WIDEST_SHRUNK = 205, 420, 560
NARROW, USUAL, WIDE, GAP, PARAGRAPH = 3.3, 4.9, 7.4, 8, 150
LONG_CELL, MOST_LINES = 34, 40


def escaped(text: str) -> str:
    written = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
    # Two hyphens, as in an option's name, would become a dash.
    written = written.replace("--", "-{}-")
    return _BEYOND_LATEX.sub(lambda match: f"{{[}}U+{ord(match[0]):04X}{{]}}", written)


def flowing(text: str) -> str:
    """A long name may break across lines."""

    def breakable(word: str) -> str:
        parts = re.findall(r"[^_/=+]{1,16}[_/=+]*|[_/=+]+", word) if len(word) > 16 else [word]
        return r"\allowbreak{}".join(map(escaped, parts))

    return " ".join(map(breakable, text.split()))


def label_of(*names: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", "-".join(names)).strip("-")


def latex_table(table: Table, label: str) -> str:
    """One that is too wide becomes several tabulars, and one that is too long, several floats."""
    parts = list(table.side_by_side(lambda part: _width(part) <= WIDEST_SHRUNK))
    pages: list[list[str]] = [[]]
    lines = 0
    for piece in (piece for part in parts for piece in _by_length(part)):
        if pages[-1] and lines + _lines(piece) > MOST_LINES:
            pages, lines = [*pages, []], 0
        pages[-1].append(_tabular(piece))
        lines += _lines(piece)
    kind = "table" if max(map(_width, parts)) <= COLUMN else "table*"
    caption = flowing(" ".join([f"{table.title}; {table.context}.", *table.notes]))
    floats = [
        "\n".join(
            [
                rf"\begin{{{kind}}}[tp]",
                r"\centering\small\setlength{\tabcolsep}{4pt}\setlength{\emergencystretch}{5em}",
                "\\par\\medskip\n".join(tabulars),
                rf"\caption{{Table~\ref{{{label}}}, continued.}}" if number else rf"\caption{{{caption}}}",
                rf"\label{{{label}-part{number + 1}}}" if number else rf"\label{{{label}}}",
                rf"\end{{{kind}}}",
            ]
        )
        for number, tabulars in enumerate(pages)
    ]
    packages = "booktabs,graphicx" if max(map(_width, parts)) > PAGE else "booktabs"
    return "\n".join([f"% Needs \\usepackage{{{packages}}}", *floats, ""])


def _tabular(table: Table) -> str:
    is_long, numeric = _long_columns(table), table.numeric
    has_marks = [any(getattr(row[i], "mark", "") for row in table.rows) for i in range(len(table.header))]

    def cell(text: str, column: int) -> str:
        if is_long[column]:
            return rf"\parbox[t]{{{PARAGRAPH}pt}}{{\raggedright {flowing(text)}\strut}}"
        written = rf"{{\bfseries\boldmath {escaped(text)}}}" if is_best(text) else escaped(text)
        mark = escaped(text.mark) if isinstance(text, Cell) else ""
        # A box of one width keeps the figures aligned.
        return rf"{written}\makebox[1em][r]{{{mark}}}" if has_marks[column] else written

    def line(row: list[str]) -> str:
        return " & ".join(cell(text, column) for column, text in enumerate(row)) + r" \\"

    spec = "".join("r" if is_figure else "l" for is_figure in numeric)
    head = [*_spans(table), line(table.header)]
    lines = [rf"\begin{{tabular}}{{{spec}}}", r"\toprule", *head, r"\midrule", *map(line, table.rows)]
    written = "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
    if _width(table) <= PAGE:
        return written
    return rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{written}}}"


def _spans(table: Table) -> list[str]:
    titles, rules, first = [], [], 1
    for span, columns in groupby(table.spans):
        last = first + len(list(columns)) - 1
        titles.append(rf"\multicolumn{{{last - first + 1}}}{{c}}{{{escaped(span)}}}")
        rules += [rf"\cmidrule(lr){{{first}-{last}}}"] if span else []
        first = last + 1
    return [" & ".join(titles) + r" \\", "".join(rules)] if titles else []


def _by_length(table: Table) -> Iterator[Table]:
    start = 0
    for end in range(2, len(table.rows) + 1):
        if _lines(replace(table, rows=table.rows[start:end])) > MOST_LINES and end - 1 > start:
            yield replace(table, rows=table.rows[start : end - 1])
            start = end - 1
    yield replace(table, rows=table.rows[start:])


def _long_columns(table: Table) -> list[bool]:
    return [max(map(len, column)) > LONG_CELL for column in zip(table.header, *table.rows, strict=True)]


def _lines(table: Table) -> int:
    return 2 + sum(math.ceil(1.1 * max(map(_points, row), default=1) / PARAGRAPH) for row in table.rows)


def _width(table: Table) -> float:
    columns = zip(table.header, *table.rows, strict=True)
    widths = [
        PARAGRAPH if long else max(map(_points, cells))
        for cells, long in zip(columns, _long_columns(table), strict=True)
    ]
    for span in filter(None, set(table.spans)):
        under = [number for number, name in enumerate(table.spans) if name == span]
        widths[under[-1]] += max(_points(span) - sum(widths[number] for number in under), 0)
    return sum(widths) + GAP * len(widths)


def _points(text: str) -> float:
    # A character that LaTeX lacks is written as eight.
    spelt = _BEYOND_LATEX.sub(lambda match: "W" if match[0] in _LATEX else "[U+WWWW]", text)
    width = sum(
        NARROW if c in "fijlt.,:;!'()- " else WIDE if c.isupper() or c in "mw%&+=#@" else USUAL for c in spelt
    )
    return width * (1.12 if is_best(text) else 1) + (10 if getattr(text, "mark", "") else 0)
