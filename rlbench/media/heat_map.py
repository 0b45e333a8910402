"""A picture of an archive of elites."""

from typing import Any

import numpy as np

from rlbench.algos.archive import Archive


def draw_archive(figure: Any, archive: Archive) -> None:
    """Over the first two descriptors, with the best of any further ones. Empty cells are blank."""
    cells, (columns, rows) = archive.cells, (*archive.shape, 1)[:2]
    grid = np.full(rows * columns, np.nan)
    np.fmax.at(grid, cells[:, 0] + (columns * cells[:, 1] if rows > 1 else 0), archive.fitness)
    axes, extent = figure.subplots(), [*archive.ranges.flat, 0, 1][:4]
    image = axes.imshow(
        grid.reshape(rows, -1), origin="lower", extent=extent, aspect="auto", interpolation="none"
    )
    figure.colorbar(image, label="Fitness in training")
    axes.set(title=f"{len(cells):,} of {np.prod(archive.shape):,} cells", xlabel=archive.names[0])
    if len(archive.names) > 1:
        axes.set_ylabel(archive.names[1])
    else:
        axes.set_yticks([])
