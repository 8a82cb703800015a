"""The LaTeX side of a report: labels, the methods paragraph, its references, and a page that shows them."""

import re
from pathlib import Path

from analysis.report.prose.citations import Citations, as_latex
from analysis.report.prose.methods_paragraph import methods_paragraph
from analysis.report.render.latex import flowing, label_of, latex_table
from analysis.report.render.table import Table
from analysis.results import Results

# The text block is that of the ACL's template.
PREAMBLE = r"""\documentclass[twocolumn]{article}
\usepackage[a4paper,margin=2.5cm,columnsep=0.6cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\emergencystretch}{5em}
\begin{document}"""
METHODS = r"""\section{Methods}
\input{methods}"""
# LaTeX puts no float of both columns on the first page, so there the table is set as a title is.
ON_THE_FIRST_PAGE = r"""\twocolumn[{\expandafter\def\csname @captype\endcsname{table}%%
\renewenvironment{table}[1][]{\par\bigskip}{\par\bigskip}\renewenvironment{table*}[1][]{\par}{\par\bigskip}%%
\input{tables/%s}}]"""
ENDING = r"""\clearpage
\bibliographystyle{plain}
\bibliography{references}
\end{document}
"""


class Paper:
    def __init__(self, name: str) -> None:
        self.name, self.floats = name, list[str]()
        self.opening: list[str] = []

    def table(self, table: Table, name: str) -> str:
        written = latex_table(table, f"tab:{label_of(self.name, name)}")
        if name in ("main", "model1-main") and written.count(r"\caption") == 1:
            self.opening.append(ON_THE_FIRST_PAGE % name)
        elif re.fullmatch(r"(model\d+-)?main", name):
            self.floats.append(rf"\input{{tables/{name}}}")
        return written

    def figure(self, name: str, caption: str, is_wide: bool) -> None:
        kind = "figure*" if is_wide else "figure"
        size = r"width=\linewidth,height=0.8\textheight,keepaspectratio"
        self.floats += [
            rf"\begin{{{kind}}}[tp]\centering",
            rf"\includegraphics[{size}]{{figures/{name}.pdf}}",
            rf"\caption{{{flowing(caption)}}}\label{{fig:{label_of(self.name, name)}}}",
            rf"\end{{{kind}}}",
        ]

    def write(self, results: Results, folder: Path) -> str:
        """Returns the methods paragraph as plain text."""
        citations = Citations()
        methods = methods_paragraph(results, citations)
        files = {
            "methods.tex": rf"{{\setlength{{\emergencystretch}}{{5em}}{as_latex(methods)}\par}}" + "\n",
            "methods.txt": citations.as_plain_text(methods) + "\n",
            "references.bib": citations.bib(),
            "paper.tex": "\n".join([PREAMBLE, *self.opening, METHODS, *self.floats, ENDING]),
        }
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        return citations.as_plain_text(methods)
