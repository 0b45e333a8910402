"""What all settings dataclasses share.

A field's type is its schema, and its default lives in `conf/`.
"""

from typing import Annotated, Any, ClassVar

from annotated_types import Ge, Gt, Le, Lt

Count = Annotated[int, Gt(0), Lt(2**53)]
Natural = Annotated[int, Ge(0), Lt(2**53)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Share = Annotated[float, Ge(0), Le(1)]
Population = Annotated[int, Ge(2), Le(100_000)]
Episodes = Annotated[int, Gt(0), Le(1_000_000)]
Width = Annotated[int, Gt(0), Le(16_384)]


class Schema:
    """Base of settings: unknown keys and non-finite numbers are refused."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }
