"""Users' text in a figure: never read as TeX, and set in a font that has its letters."""

import contextlib
import functools
from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

PLACEHOLDER_FONTS = ("Last Resort", "LastResort")  # they have a box for every letter


def keep_as_text(texts: Iterable[Text]) -> None:
    """Make Matplotlib draw these texts letter for letter, in further fonts where it must."""
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
        if not text.get_text().isascii():
            text.set_fontfamily(_families_for(text.get_text(), text.get_fontfamily()))


def _families_for(words: str, families: list[str]) -> list[str]:
    """Return the families, followed by installed ones that have the letters which those lack."""
    lacking = {ord(letter) for letter in words if letter.isprintable()}
    for family in families:
        lacking -= _letters_of(font_manager.findfont(font_manager.FontProperties(family=[family])))
    added = []
    while lacking:
        # The font that has most of them keeps a word in one style.
        best = max(_installed_fonts(), key=lambda font: len(lacking & _letters_of(font.fname)))
        if lacking.isdisjoint(_letters_of(best.fname)):
            break
        added.append(best.name)
        lacking -= _letters_of(best.fname)
    return [*families, *added]


def _installed_fonts() -> list[font_manager.FontEntry]:
    """Return the upright fonts, regular ones first, and then those that a PDF embeds best."""
    _add_new_fonts()
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and not font.name.startswith(PLACEHOLDER_FONTS)
    ]
    return sorted(fonts, key=lambda f: (f.weight != 400, not f.fname.endswith(".ttf"), f.name))


@functools.cache
def _add_new_fonts() -> None:
    """Tell Matplotlib of the fonts that were installed after it made its list."""
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with contextlib.suppress(OSError, RuntimeError):  # such as one of coloured bitmaps
            font_manager.fontManager.addfont(path)


@functools.cache
def _letters_of(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # it has been removed since Matplotlib made its list
        return frozenset()
