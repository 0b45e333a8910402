"""A table of the report as LaTeX. Users' text stays text."""

from rlbench.analysis.table import DAGGER, DOUBLE_DAGGER, Cell, Table

HEADINGS = ("environment", "scores")  # a first column of one of these names may become headings
ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        DAGGER: r"$^\dagger$",
        DOUBLE_DAGGER: r"$^\ddagger$",
        "\n": " ",
        "\r": " ",
    }
)


def as_latex(table: Table) -> str:
    """Return a `tabular`. Rows that begin alike get that as a heading, which saves a column."""
    firsts = [row[0] for row in table.rows]
    has_headings = table.header[0] in HEADINGS and len(set(firsts)) < len(firsts)
    skipped = 1 if has_headings else 0
    numeric = table.numeric()[skipped:]
    alignments = "".join("r" if is_number else "l" for is_number in numeric)

    def line(cells: list[Cell]) -> str:
        return " & ".join(map(_cell, cells[skipped:], numeric)) + r" \\"

    def across(style: str, text: str) -> str:
        return rf"\multicolumn{{{len(numeric)}}}{{l}}{{{style} {text.translate(ESCAPES)}}} \\"

    lines = [
        r"% Needs \usepackage{booktabs}",
        f"% {table.caption}",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        line([Cell(name) for name in table.header]),
    ]
    if not has_headings:
        lines.append(r"\midrule")
    heading = None
    for cells in table.cells():
        if has_headings and cells[0].text != heading:
            heading = cells[0].text
            lines += [r"\midrule", across(r"\itshape", heading)]
        if table.stacked and any(cell.interval for cell in cells):
            lines.append(line([Cell(cell.text) for cell in cells]) + "[-0.5ex]")
            lines.append(line([Cell("", cell.interval) for cell in cells]))
        else:
            lines.append(line(cells))
    lines.append(r"\bottomrule")
    lines += [across(r"\footnotesize", footnote) for footnote in table.footnotes]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _cell(cell: Cell, is_number: bool) -> str:
    text = cell.text.translate(ESCAPES)
    if cell.interval:
        text += rf" {{\scriptsize {cell.interval.translate(ESCAPES)}}}"
    return text.replace("-", "$-$") if is_number else text
