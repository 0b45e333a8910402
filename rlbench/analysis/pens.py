"""The colour and dashes that a group has in every figure of a report."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from matplotlib.colors import to_hex

from rlbench.analysis.groups import Group
from rlbench.analysis.options import Options, chosen

# Okabe and Ito's colours, then Tol's: they stay apart for colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#332288", "#999933"),
    *("#882255", "#777777", "#44aa99", "#661100", "#aa4499", "#117733", "#000000"),
)
_SINGLE = ("cma", "openes", "neat", "ddpg", "d4pg", "ars", "ppo", "td3", "sac", "dqn")
_TEAMS = ("commdqn", "commac", "dial", "rial")
# Built-in algorithms have the same colour in every report, unless another has taken it there.
USUAL = dict(zip(_SINGLE, PALETTE, strict=False)) | dict(zip(_TEAMS, PALETTE[5:], strict=False))
USUAL["xqc"] = PALETTE[len(_SINGLE)]
USUAL["scripted"] = "#000000"
BASELINE_DASHES = (0, (6, 1.5, 1, 1.5))
DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (7, 3)))


class Pen(NamedTuple):
    """How a group is drawn."""

    colour: str
    dashes: Any


def choose_pens(panels: list[list[Group]], options: Options) -> dict[str, Pen]:
    """Return each label's pen. Groups in one panel differ in colour, or else in their dashes."""
    names = {group.label: group.names for panel in panels for group in panel}
    baselines = {group.label for panel in panels for group in panel if group.is_baseline}
    neighbours: dict[str, set[str]] = defaultdict(set)
    for panel in panels:
        labels = {group.label for group in panel}
        for label in labels:
            # While the palette lasts, all share one legend.
            neighbours[label] |= labels if len(names) > len(PALETTE) else names.keys()
    given = {label: chosen(options.colours, own) for label, own in names.items()}

    pens: dict[str, Pen] = {}

    def turn(label: str) -> tuple[bool, bool, bool, str]:
        return given[label] is None, label in baselines, names[label].name not in USUAL, label

    for label in sorted(names, key=turn):
        near = Counter(pens[other].colour for other in neighbours[label] & pens.keys())
        # A variant takes its algorithm's colour if that is free, and else one that no other claims.
        claimed = {USUAL.get(names[other].name) for other in neighbours[label]}
        usual = USUAL.get("scripted" if label in baselines else names[label].name)
        colour = min(PALETTE, key=lambda option: (near[option], option != usual, option in claimed))
        if (users_colour := given[label]) is not None:
            colour = to_hex(users_colour)
        dashes = (BASELINE_DASHES, *DASHES[1:]) if label in baselines else DASHES
        pens[label] = Pen(colour, dashes[near[colour] % len(dashes)])
    return pens
