"""Plain text tables, which read the same on a terminal, in a log and through grep."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print the rows under the header, in columns that also line up with wide letters."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(set_cell_size, row, widths)).rstrip())
