"""From folders of runs to a written report."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rlbench.analysis import page, runs
from rlbench.analysis.comparison import compare
from rlbench.analysis.tables import make_tables
from rlbench.errors import InputError


@dataclass(frozen=True)
class Report:
    """A written report."""

    path: Path  # of its page


def report(
    *folders: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    targets: Mapping[str, float] | None = None,
    trust: bool = False,
) -> Report:
    """Compare the runs below the folders (`outputs` by default), as `rlbench report` does."""
    folders = folders or ("outputs",)
    loaded, damaged = runs.load(folders)
    if not loaded:
        raise InputError("No run could be read:\n" + "\n".join(damaged[:5]))
    comparisons = compare(loaded, dict(targets or {}))
    folder = Path(out or Path(folders[0], "report")).expanduser()
    return Report(page.write(folder, comparisons, make_tables(comparisons, loaded), damaged))
