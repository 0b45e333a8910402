"""A drawing of a NEAT genome."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rlbench.policies.policy import PolicyData

if TYPE_CHECKING:  # Matplotlib is slow to import, and most runs draw no genome.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Places = dict[int, tuple[float, float]]  # where each node is drawn, by its slot


class Link(NamedTuple):
    """A connection between the slots of two nodes."""

    source: int
    target: int
    weight: float


def draw_genome(figure: "Figure", policy: PolicyData) -> "Figure":
    """Draw inputs on the left, outputs on the right, and hidden nodes by their depth."""
    network = policy.spec["network"]
    inputs = range(network["inputs"])
    outputs = range(inputs.stop, inputs.stop + network["outputs"])
    slots = policy.arrays["nodes"][:, 0]
    fan_ins = policy.arrays["nodes"][:, 3]
    sources = policy.arrays["sources"].tolist()
    targets = np.repeat(slots, fan_ins).tolist()
    links = list(map(Link, sources, targets, policy.arrays["weights"].tolist()))
    hidden = [slot for slot in slots.tolist() if slot >= outputs.stop]
    places = _lay_out(inputs, hidden, outputs, links)

    axes = figure.subplots()
    strongest = max((abs(link.weight) for link in links), default=0.0) or 1.0
    for link in links:
        _draw_link(axes, link, places, width=0.4 + 2.6 * abs(link.weight) / strongest)
    labels = {slot: f"in {index}" for index, slot in enumerate(inputs)}
    labels |= {slot: f"out {index}" for index, slot in enumerate(outputs)}
    for slot, (x, y) in places.items():
        box = {"boxstyle": "round" if slot in labels else "circle", "facecolor": "0.93"}
        axes.text(x, y, labels.get(slot, "  "), ha="center", va="center", fontsize=8, bbox=box)
    last_column = max(x for x, _ in places.values())
    axes.set(xlim=(-0.2, last_column + 0.2), ylim=(-0.05, 1.05))
    axes.set_title(f"{len(places) - len(labels)} hidden nodes, {len(links)} links (blue +, red −)")
    axes.axis("off")
    return figure


def _lay_out(inputs: range, hidden: list[int], outputs: range, links: list[Link]) -> Places:
    """Put each node in the column of its depth. `hidden` is in the order of evaluation."""
    depths = dict.fromkeys(inputs, 0)
    for slot in hidden:
        before = (depths.get(link.source, 0) for link in links if link.target == slot)
        depths[slot] = 1 + max(before, default=0)
    for link in links:
        if link.source >= outputs.stop:  # A node may only send, and then is never evaluated.
            depths.setdefault(link.source, 1)
    depths |= dict.fromkeys(outputs, max(depths.values()) + 1)

    columns = defaultdict(list)
    for slot, depth in depths.items():
        columns[depth].append(slot)
    places: Places = {}
    for column, slots in columns.items():
        stagger = 0.2 * (column % 2)  # so that a long link does not pass behind a node
        for row, slot in enumerate(slots):
            places[slot] = (column, 1 - (row + 0.5 + stagger) / len(slots))
    return places


def _draw_link(axes: "Axes", link: Link, places: Places, width: float) -> None:
    colour = "C0" if link.weight > 0 else "C3"
    if link.source == link.target:
        x, y = places[link.source]
        axes.plot(x, y, "o", color=colour, markersize=26, fillstyle="none", markeredgewidth=width)
        return
    arrow = {
        "arrowstyle": "-|>",
        "connectionstyle": "arc3,rad=0.08",
        "alpha": 0.7,
        "color": colour,
        "linewidth": width,
        "shrinkA": 8,
        "shrinkB": 8,
    }
    axes.annotate("", places[link.target], places[link.source], arrowprops=arrow)
