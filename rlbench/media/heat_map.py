"""A picture of an archive of elites."""

import numpy as np
from matplotlib.figure import Figure

from rlbench.algos.archive import Archive
from rlbench.media.lettering import keep_as_text


def draw_archive(figure: Figure, archive: Archive) -> None:
    """Draw fitness over the first two descriptors, with the best of any further ones."""
    cells = archive.cells
    columns, rows = (*archive.shape, 1)[:2]
    grid = np.full(rows * columns, np.nan)
    np.fmax.at(grid, cells[:, 0] + (columns * cells[:, 1] if rows > 1 else 0), archive.fitness)
    axes = figure.subplots()
    left, right, bottom, top = [*archive.ranges.flat, 0, 1][:4]
    extent = (left, right, bottom, top)
    image = axes.imshow(
        grid.reshape(rows, -1), origin="lower", extent=extent, aspect="auto", interpolation="none"
    )
    figure.colorbar(image, label="Fitness")
    axes.set(title=f"{len(cells):,} of {np.prod(archive.shape):,} cells", xlabel=archive.names[0])
    if len(archive.names) > 1:
        axes.set_ylabel(archive.names[1])
    else:
        axes.set_yticks([])
    keep_as_text([axes.xaxis.label, axes.yaxis.label])
