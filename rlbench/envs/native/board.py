"""Pictures of agents on a grid."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

SIDE = 360  # pixels, about
VOICE = (255, 190, 0)
Colour = tuple[int, int, int]


def draw_board(ground: np.ndarray, pieces: Iterable[tuple[int, Colour, float]]) -> np.ndarray:
    """Cells' colours, and for each (cell, colour, loudness) a disc in a halo of that width."""
    size = SIDE // len(ground)
    pixels = ground.astype(np.uint8).repeat(size, axis=0).repeat(size, axis=1)
    pixels[::size], pixels[:, ::size] = pixels[::size] * 0.9, pixels[:, ::size] * 0.9
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    for cell, colour, loudness in pieces:
        y, x = (np.array(divmod(cell, len(ground))) + 0.5) * size
        for radius, fill in ((0.28 + 0.22 * loudness, VOICE), (0.28, colour)):
            reach = radius * size
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), fill)
    return np.array(image)
