"""What a run returns, and how a notebook shows it."""

import base64
import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlbench.loggers.progress import describe_result, shorten


@dataclass(frozen=True)
class Run:
    """A run that has been trained. It can be used wherever the path of its folder can.

    Attributes:
        dir: The run's folder.
        result: The scores of the test, such as `return_mean`, `return_std` and `episodes`. It is
            `None` if a callback stopped the run before its test.
        metrics: One row of metrics for each iteration.
    """

    dir: Path
    result: dict[str, Any]
    metrics: list[dict[str, Any]] = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.dir)

    def _repr_png_(self) -> bytes | None:
        curve = self.dir / "curve.png"
        return curve.read_bytes() if curve.is_file() else None

    def _repr_html_(self) -> str:
        outcome = f"Return {describe_result(self.result)}" if self.result else "Stopped early"
        page = f"<p>{html.escape(outcome)}<br><samp>{html.escape(shorten(self.dir))}</samp></p>"
        if curve := self._repr_png_():
            source = f"data:image/png;base64,{base64.b64encode(curve).decode()}"
            page += f'<img src="{source}" width="560" alt="The learning curve">'
        return page
