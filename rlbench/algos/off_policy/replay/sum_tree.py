"""A binary tree of sums, to draw leaves in proportion to their values in logarithmic time."""

import numpy as np

from rlbench.kernels.jit import kernel


class SumTree:
    """Leaves that hold priorities, under nodes that hold their sums."""

    def __init__(self, capacity: int) -> None:
        self.first_leaf = 1 << (capacity - 1).bit_length()
        self.nodes = np.zeros(2 * self.first_leaf)  # node i has children 2i and 2i + 1

    def get(self, leaves: np.ndarray) -> np.ndarray:
        values: np.ndarray = self.nodes[self.first_leaf + leaves]
        return values

    def set(self, leaves: np.ndarray, values: np.ndarray) -> None:
        _set(self.nodes, self.first_leaf + leaves, values)

    def find(self, quantiles: np.ndarray) -> np.ndarray:
        """The leaves at these shares of the total. A leaf of value zero is never found."""
        return _find(self.nodes, quantiles * self.nodes[1]) - self.first_leaf


@kernel
def _set(nodes: np.ndarray, leaves: np.ndarray, values: np.ndarray) -> None:
    for i, node in enumerate(leaves):
        nodes[node] = values[i]
        while node > 1:  # summed anew, not adjusted, so that rounding errors cannot pile up
            node //= 2
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1]


@kernel
def _find(nodes: np.ndarray, masses: np.ndarray) -> np.ndarray:
    found = np.empty(len(masses), np.int64)
    for i, mass in enumerate(masses):
        node = 1
        while 2 * node < len(nodes):
            node *= 2
            if mass >= nodes[node] and nodes[node + 1] > 0:
                mass -= nodes[node]
                node += 1
        found[i] = node
    return found
