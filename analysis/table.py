"""A table of finished text, and its CSV, Markdown and LaTeX forms. Users' text stays text in each."""

import csv
import io
import re
from dataclasses import dataclass

_FIGURE = re.compile(r"[-+−]?[\d.,]+( ± [\d.]+| to [-+−]?[\d.]+| of \d+)?|[<>] [\d.]+|–")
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
    "†": r"$\dagger$",
    "λ": r"$\lambda$",
    "α": r"$\alpha$",
    "γ": r"$\gamma$",
    "σ": r"$\sigma$",
}
# What pdfLaTeX's default font encoding lacks. Such a character is written as its code point.
_BEYOND_LATEX = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ–—‘’“”]")
LONG_CELL = 45


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    # The model, profile and data.
    context: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    @property
    def numeric(self) -> list[bool]:
        return [all(_FIGURE.fullmatch(row[i] or "–") for row in self.rows) for i in range(len(self.header))]

    def to_csv(self) -> str:
        def inert(cell: str) -> str:
            # A spreadsheet would run such a cell as a formula.
            is_number = re.fullmatch(r"[-+]?[\d.]+", cell)
            return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number else cell

        about = " ".join([f"{self.context}.", *self.notes])
        rows = [[*row, "" if number else about] for number, row in enumerate(self.rows)]
        text = io.StringIO()
        csv.writer(text).writerows(
            [inert(cell.replace("−", "-")) for cell in row] for row in [[*self.header, "Notes"], *rows]
        )
        return text.getvalue()

    def to_markdown(self) -> str:
        def inert(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))

        rule = ["--:" if numeric else "---" for numeric in self.numeric]
        grid = [list(map(inert, self.header)), rule, *(list(map(inert, row)) for row in self.rows)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in grid)
        return (
            "\n\n".join([f"**{inert(self.title)}**", inert(self.context), table, *map(inert, self.notes)])
            + "\n"
        )

    def to_latex(self) -> str:
        def inert(text: str) -> str:
            escaped = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
            return _BEYOND_LATEX.sub(lambda match: f"{{[}}U+{ord(match[0]):04X}{{]}}", escaped)

        def line(row: list[str]) -> str:
            return " & ".join(map(inert, row)) + r" \\"

        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        kinds = zip(self.numeric, widths, strict=True)
        spec = "".join("r" if numeric else "p{5cm}" if width > LONG_CELL else "l" for numeric, width in kinds)
        caption = inert(" ".join([f"{self.title}; {self.context}.", *self.notes]))
        return "\n".join(
            [
                "% Needs \\usepackage{booktabs}",
                r"\begin{table*}",
                r"\centering\small",
                rf"\begin{{tabular}}{{{spec}}}",
                r"\toprule",
                line(self.header),
                r"\midrule",
                *map(line, self.rows),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\caption{{{caption}}}",
                "\\end{table*}\n",
            ]
        )
