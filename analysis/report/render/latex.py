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
    "△": r"$\triangle$",
    "▽": r"$\bigtriangledown$",
    "∼": r"$\sim$",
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
# In characters. A wrong guess costs little, because LaTeX shrinks a table that is too wide.
COLUMN, WIDEST_SHRUNK, LONG_CELL = 46, 120, 34
# A long cell is a paragraph of this width, with at least so many characters on a line.
PARAGRAPH, LINE, MOST_LINES = "150pt", 24, 40


def escaped(text: str) -> str:
    written = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
    # Two hyphens, as in an option's name, would become a dash.
    written = written.replace("--", "-{}-")
    return _BEYOND_LATEX.sub(lambda match: f"{{[}}U+{ord(match[0]):04X}{{]}}", written)


def flowing(text: str) -> str:
    """A long name may break across lines."""

    def breakable(word: str) -> str:
        parts = re.findall(r"[^_/=+]{1,16}[_/=+.,;:)]*|[_/=+]+", word) if len(word) > 16 else [word]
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
    caption = flowing(f"{table.title}; {table.context}.")
    if table.notes:
        pages[-1].append(rf"\parbox{{\linewidth}}{{\footnotesize {flowing(' '.join(table.notes))}}}")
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
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *floats, ""])


def _tabular(table: Table) -> str:
    is_long, numeric = _long_columns(table), table.numeric
    has_marks = [any(getattr(row[i], "mark", "") for row in table.rows) for i in range(len(table.header))]

    def cell(text: str, column: int) -> str:
        if is_long[column]:
            return rf"\parbox[t]{{{PARAGRAPH}}}{{\raggedright {flowing(text)}\strut}}"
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
    # A character that LaTeX lacks is written as eight.
    longest = (
        max((len(_BEYOND_LATEX.sub("[U+0000]", cell)) for cell in row), default=0) for row in table.rows
    )
    return 2 + sum(math.ceil(length / LINE) if length > LONG_CELL else 1 for length in longest)


def _width(table: Table) -> int:
    return sum(
        min(max(map(len, column)), LONG_CELL) + 2 for column in zip(table.header, *table.rows, strict=True)
    )
