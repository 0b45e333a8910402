"""Reading files that people write."""

import os
from pathlib import Path

from rlbench.errors import InputError

MAX_BYTES = 1_000_000


def read_bytes(path: str | Path, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content for a YAML or JSON parser, which decodes by its format's rules."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit:,} bytes.")
    return content


def read_text(path: str | Path) -> str:
    """Return the text of a file in UTF-8."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path}: not text in UTF-8. Save it as UTF-8.") from None
