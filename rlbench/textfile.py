"""Reading files that people write."""

import codecs
import os
from pathlib import Path

from rlbench.errors import InputError


def read(path: str | Path, limit: int = 1_000_000) -> str:
    """Text from UTF-8 or UTF-16, with or without a BOM, with any line ends."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(limit + 1)
        if len(content) > limit:
            raise InputError(f"{path}: larger than the limit of {limit:,} bytes.")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise InputError(f"{path}: not text in UTF-8. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
