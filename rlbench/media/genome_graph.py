"""A drawing of a NEAT genome."""

from collections import defaultdict
from typing import Any

import numpy as np

from rlbench.policies.policy import PolicyData


def draw_genome(figure: Any, policy: PolicyData) -> Any:
    """Inputs on the left, outputs on the right, and hidden nodes by their depth."""
    spec, arrays = policy.spec["network"], policy.arrays
    inputs, fixed = spec["inputs"], spec["inputs"] + spec["outputs"]
    targets = np.repeat(arrays["nodes"][:, 0], arrays["nodes"][:, 3]).tolist()
    links = list(zip(arrays["sources"].tolist(), targets, arrays["weights"], strict=True))

    depth = dict.fromkeys(range(inputs), 0)
    for slot in arrays["nodes"][:, 0].tolist():
        if slot >= fixed:
            depth[slot] = 1 + max((depth.get(s, 0) for s, t, _ in links if t == slot), default=0)
    depth |= {source: 1 for source, _, _ in links if source >= fixed and source not in depth}
    depth |= dict.fromkeys(range(inputs, fixed), max(depth.values()) + 1)
    columns = defaultdict(list)
    for slot, column in depth.items():
        columns[column].append(slot)
    place = {
        slot: (column, 1 - (row + 0.5 + 0.2 * (column % 2)) / len(slots))
        for column, slots in columns.items()
        for row, slot in enumerate(slots)
    }

    axes = figure.subplots()
    strongest = abs(arrays["weights"]).max(initial=1e-9)
    for source, target, weight in links:
        style = {"color": "C0" if weight > 0 else "C3", "lw": 0.4 + 2.6 * abs(weight) / strongest}
        if source == target:
            ring = {"markersize": 26, "markerfacecolor": "none", "markeredgewidth": style["lw"]}
            axes.plot(*place[source], "o", color=style["color"], **ring)
            continue
        arrow = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.08", "alpha": 0.7}
        axes.annotate(
            "",
            place[target],
            place[source],
            arrowprops=arrow | style | {"shrinkA": 8, "shrinkB": 8},
        )
    for slot, (x, y) in place.items():
        label = f"in {slot}" if slot < inputs else f"out {slot - inputs}" if slot < fixed else "  "
        box = {"boxstyle": "round" if slot < fixed else "circle", "facecolor": "0.93"}
        axes.text(x, y, label, ha="center", va="center", fontsize=8, bbox=box)
    axes.set(xlim=(-0.2, max(columns) + 0.2), ylim=(-0.05, 1.05))
    axes.set_title(f"{len(place) - fixed} hidden nodes, {len(links)} links (blue +, red −)")
    axes.axis("off")
    return figure
