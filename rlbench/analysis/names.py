"""The names of groups and environments: as short as can be, and yet different for each."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from rlbench.errors import InputError
from rlbench.loggers.publishing import publishable
from rlbench.runs.settings import CIRCUMSTANCES
from rlbench.usercode.arguments import untagged

MAX_DETAILS = 2  # settings in one name
MAX_LISTED = 6  # names in one sentence

Config = dict[str, Any]  # settings by dotted key


class Names(NamedTuple):
    """What a user may call a group or an environment, the most exact first."""

    label: str  # as the report shows it
    full: str  # the name, with the settings that tell it from its namesakes
    name: str  # algo.name or env.name


class Described(NamedTuple):
    """A group or an environment that is yet to get its names."""

    name: str
    config: Config


def name_all(subjects: list[Described], labels: dict[str, str]) -> list[Names]:
    """Return each one's names. The user's label for a name also stands for it in its variants."""
    found = []
    for subject, full in zip(subjects, _full_names(subjects), strict=True):
        details = full.removeprefix(subject.name)
        label = labels.get(full, labels.get(subject.name, subject.name) + details)
        found.append(Names(label, full, subject.name))
    return found


def refuse_shared_labels(named: list[Names]) -> None:
    """Refuse labels under which two different things would pass for one."""
    label, count = Counter(names.label for names in named).most_common(1)[0]
    if count > 1:
        twins = " and ".join(names.full for names in named if names.label == label)
        raise InputError(f"labels: {twins} would both be '{label}'. Give each its own.")


def _full_names(subjects: list[Described]) -> list[str]:
    """Return each name, with enough of its settings to tell it from others of that name."""
    namesakes = defaultdict(list)
    for name, config in subjects:
        namesakes[name].append(config)
    telling = {name: differing(configs)[:MAX_DETAILS] for name, configs in namesakes.items()}
    names = []
    for name, config in subjects:
        details = [f"{k.rpartition('.')[2]}={brief(config.get(k)):.24}" for k in telling[name]]
        names.append(f"{name} ({', '.join(details)})" if details else name)
    counts = Counter(names)
    return [f"{name} #{i + 1}" if counts[name] > 1 else name for i, name in enumerate(names)]


def differing(configs: list[Config]) -> list[str]:
    """Return the keys that decide results, and that have different values in some configs."""
    keys = dict.fromkeys(key for config in configs for key in config)
    return [
        key
        for key in keys
        if key.split(".")[0] not in (*CIRCUMSTANCES, "seed")
        and len({repr(config.get(key)) for config in configs}) > 1
    ]


def brief(value: Any) -> str:
    """Return a setting's value as a report shows it."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}"
    return publishable(str(untagged(value)))


def some(names: list[str]) -> str:
    """Return the first few names for a sentence, and say how many more there are."""
    listed = ", ".join(names[:MAX_LISTED])
    rest = len(names) - MAX_LISTED
    return f"{listed} and {rest} more" if rest > 0 else listed
