"""Linear slow feature analysis (Wiskott and Sejnowski 2002) of collected frames.

What changes slowly is often state, such as a gauge's reading, however few pixels show it.
"""

import numpy as np

from rlbench.envs.batch import View
from rlbench.policies.world_model.frames import reduce_frames

LARGEST_SIZE = 32  # frames are analysed in grey, with at most this many pixels a side
PAIRS = 12_000  # of frames, about
PIXEL_NOISE = 3.0  # grey levels; without it, a pixel that barely varies would count as slow
CHUNK = 1024  # frames reduced at once


def slowest_feature(frames: np.ndarray, lengths: np.ndarray, lag: int) -> np.ndarray:
    """Return for each frame the sum of pixels that varies most for its change over `lag` frames.

    `frames` holds episodes of these `lengths`, one after another. The result is standardised.
    """
    episode = np.repeat(np.arange(len(lengths)), lengths)
    rows = np.flatnonzero(episode[:-lag] == episode[lag:])
    if not len(rows):
        return np.zeros(len(frames), np.float32)
    rows = rows[:: max(1, len(rows) // PAIRS)]
    view = View(min(frames.shape[1], LARGEST_SIZE), grey=True)
    chunks = np.split(frames, range(CHUNK, len(frames), CHUNK))
    pixels = [reduce_frames(chunk, view).reshape(len(chunk), -1) for chunk in chunks]
    before, after = np.concatenate(pixels)[[rows, rows + lag]].astype(np.float32)
    weights = _slowest_direction(before - before.mean(axis=0), after - before).astype(np.float32)
    feature = np.concatenate([chunk @ weights for chunk in pixels])
    standardised: np.ndarray = (feature - feature.mean()) / max(feature.std(), 1e-3)
    return standardised


def _slowest_direction(centred: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Return the first principal component, once the changes have been made white."""
    spread, change = ((rows.T @ rows).astype(float) / len(rows) for rows in (centred, changes))
    noise = PIXEL_NOISE**2 * np.eye(len(change))
    whiten = np.linalg.inv(np.linalg.cholesky(change / 2 + noise))
    direction: np.ndarray = np.linalg.eigh(whiten @ spread @ whiten.T).eigenvectors[:, -1] @ whiten
    # Either sign is a solution. Choosing one keeps a refit from turning the feature over.
    return direction if direction.max() > -direction.min() else -direction
