"""What a user may choose about a report."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, TypeVar

import pydantic
from annotated_types import Ge, Le
from matplotlib.colors import is_color_like

from rlbench.errors import InputError, suggest
from rlbench.settings import Natural, Positive, Schema

VIDEOS = 12
EVERY = ""  # the key of a value that holds for every environment
Inches = Annotated[float, Ge(1), Le(40)]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Options(Schema):
    """The keywords of `report`. Mappings go by the name or label of an environment or a group."""

    targets: dict[str, float] = field(default_factory=dict)
    normalise: dict[str, tuple[float, float]] = field(default_factory=dict)
    at_steps: dict[str, Positive] = field(default_factory=dict)
    at_seconds: dict[str, Positive] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    colours: dict[str, Any] = field(default_factory=dict)
    size: tuple[Inches, Inches] | None = None
    xscale: Literal["auto", "linear", "log"] = "auto"
    yscale: Literal["linear", "log"] = "linear"
    videos: Natural = VIDEOS

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Return options that are checked as far as that needs no runs. Numbers may be text."""
        for key in ("at_steps", "at_seconds"):
            if isinstance(given.get(key), int | float | str):
                given[key] = {EVERY: given[key]}
        values = {key: value for key, value in given.items() if value is not None}
        try:
            options = pydantic.TypeAdapter(cls).validate_python(values)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].replace("Input should", "must")
            if problem["type"] in ("missing", "too_long"):
                cause = "must be a pair of numbers"
            raise InputError(f"{problem['loc'][0]}: {cause}; got {problem['input']!r}.") from None
        for name, (zero, one) in options.normalise.items():
            if one <= zero:
                raise InputError(f"normalise: for {name}, give the lower return first.")
        for colour in options.colours.values():
            if not is_color_like(colour):
                raise InputError(f"colours: {colour!r} is no colour. Try black, C2 or '#0072B2'.")
        return options

    def check_names(self, environments: set[str], groups: set[str]) -> None:
        """Refuse an option that names an environment or a group which the report lacks."""
        known = {
            "targets": environments,
            "normalise": environments,
            "at_steps": environments | {EVERY},
            "at_seconds": environments | {EVERY},
            "labels": environments | groups,
            "order": environments | groups,
            "colours": groups,
        }
        for key, names in known.items():
            for name in getattr(self, key):
                if name not in names:
                    hint = suggest(name, names - {EVERY})
                    raise InputError(f"{key}: the report has no '{name}'. {hint}")

    def rank(self, names: Collection[str]) -> int:
        """Return the first place of any of the names in `order`. What it lacks comes last."""
        places = (place for place, name in enumerate(self.order) if name in names)
        return min(places, default=len(self.order))


def chosen(values: Mapping[str, Value], names: Iterable[str]) -> Value | None:
    """Return the value under the first of the names that has one."""
    return next((values[name] for name in (*names, EVERY) if name in values), None)
