"""Numbers as a report shows them: short, but with enough digits to tell them apart."""

import math

ROUNDING = 1e-11  # a difference below this share of a number is only rounding
PLAIN_SIZES = (1e-5, 1e15)  # numbers outside this range get an exponent
UNITS_PER_SPREAD = 4  # the last digit is at least so many times finer than the spread


def compact(number: float) -> str:
    """Return a number to three digits, as in 0.25, 950, 12.5k and 200M."""
    number = float(f"{number:.3g}")
    thousands = min(int(math.log10(max(abs(number), 1))) // 3, 4)
    return f"{number / 1000**thousands:g}{' kMGT'[thousands]}".strip()


def show(value: float, spread: float = 0.0, size: float | None = None) -> str:
    """Return a number with about three digits, and more where a difference of `spread` needs them.

    Numbers that are shown with the same `size` and `spread` get the same decimals.
    """
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else "never"
    size = abs(value) if size is None else size
    exponent = math.floor(math.log10(size)) if size else 0
    decimals = 2 if exponent == -1 else 2 - exponent
    if spread > ROUNDING * size:
        decimals = max(decimals, math.ceil(-math.log10(spread / UNITS_PER_SPREAD)))
    if size and not PLAIN_SIZES[0] <= size < PLAIN_SIZES[1]:
        return f"{value:z.{decimals + exponent}e}"
    return f"{value:z,.{max(decimals, 0)}f}"
