"""An archive of elites in a run folder: a table, a heat map, and a policy file for each elite."""

import re

import numpy as np
from matplotlib.figure import Figure

from rlbench.algos.archive import Archive
from rlbench.media.heat_map import draw_archive
from rlbench.policies import storage
from rlbench.runs.folder import RunFolder
from rlbench.system.atomic import replacing, write

ELITE_FILE = re.compile(r"\d+(_\d+)*\.safetensors")  # named after its cell


def write_archive(folder: RunFolder, archive: Archive) -> dict[str, float]:
    """Write an archive in place of any earlier one, and return its figures for the run's record."""
    files = _write_elites(folder, archive)

    header = ("policy", "fitness", *archive.names)
    rows = zip(files, archive.fitness.tolist(), *archive.descriptors.T.tolist(), strict=True)
    if files:
        folder.write_table("archive.csv", [dict(zip(header, row, strict=True)) for row in rows])
    else:
        write(folder.path / "archive.csv", f"{','.join(header)}\n".encode())

    figure = Figure(figsize=(6, 4.6), layout="constrained")
    draw_archive(figure, archive)
    with replacing(folder.path / "archive.png") as picture:
        figure.savefig(picture, format="png", dpi=150)
    return archive.summary()


def _write_elites(folder: RunFolder, archive: Archive) -> list[str]:
    """Write a policy file for each elite, and return their paths within the run folder.

    A run that is killed here has not ended, and writes them all again.
    """
    elites = folder.path / "elites"
    elites.mkdir(exist_ok=True)
    for path in elites.iterdir():
        if ELITE_FILE.fullmatch(path.name):
            path.unlink()

    files = []
    for cell, parameters in zip(archive.cells.tolist(), archive.parameters, strict=True):
        file = f"elites/{'_'.join(map(str, cell))}.safetensors"
        elite = archive.base.holding(parameters=parameters.astype(np.float32)[None])
        (folder.path / file).write_bytes(storage.encode(elite))
        files.append(file)
    return files
