"""A line of progress that a notebook redraws in place."""

import html
import sys
import time
from typing import Any

REDRAW_SECONDS = 0.25


def in_a_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class LiveLine:
    """One output of the running cell. It needs no widgets, and so works in any front end."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._drawn = -float("inf")

    def show(self, done: float, text: str, force: bool = False) -> None:
        if not force and time.monotonic() - self._drawn < REDRAW_SECONDS:
            return
        self._drawn = time.monotonic()
        bar = f'<progress value="{done:.3f}"></progress> <samp>{html.escape(text)}</samp>'
        forms = {"text/plain": text, "text/html": f'<div style="white-space:pre-wrap">{bar}</div>'}
        if self._handle is None:
            display = sys.modules["IPython"].display.display
            self._handle = display(forms, raw=True, display_id=True)
        else:
            self._handle.update(forms, raw=True)
