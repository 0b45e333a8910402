"""Which small plots some runs get, and in which order: on their pages, and on W&B."""

from collections.abc import Sequence

from rlbench.analysis.runs import LoadedRun

RETURNS = ("eval/return_mean", "train/return_mean")
SECTIONS = ("Returns", "Learning", "Numbers in info", "Population-based training", "Speed")
_OF_EPISODES = ("return_", "success_rate", "episodes", "invalid_episodes")
_OF_INFO = ("info/", "info_sum/", "info_last/")


def metrics_by_section(runs: Sequence[LoadedRun]) -> dict[str, list[str]]:
    """Return the names of all metrics that any of the runs has, under the titles of sections."""
    names = dict.fromkeys(name for run in runs for name in run.traces)
    sections: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for name in sorted(names, key=_place):
        sections[_section(name)].append(name)
    return {title: own for title, own in sections.items() if own}


def _section(name: str) -> str:
    returns, learning, info, pbt, speed = SECTIONS
    source, _, rest = name.partition("/")
    if rest.startswith(_OF_INFO):
        return info
    if source == "eval" or rest.startswith(_OF_EPISODES):
        return returns
    return {"pbt": pbt, "time": speed}.get(source, learning)


def _place(name: str) -> tuple[int, str, str]:
    """The mean returns come first, and the figures of one number in `info` stay together."""
    rest = name.partition("/")[2]
    subject = rest.partition("/")[2] if rest.startswith(_OF_INFO) else ""
    return RETURNS.index(name) if name in RETURNS else len(RETURNS), subject, name
