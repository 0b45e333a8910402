"""From folders of runs to a written report."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from matplotlib.figure import Figure

from rlbench.analysis import by_task, page
from rlbench.analysis.figures import Picture, make_figures
from rlbench.analysis.findings import Findings, gather
from rlbench.analysis.options import VIDEOS, Options
from rlbench.analysis.playing import Films, Player
from rlbench.analysis.runs import Place
from rlbench.errors import InputError
from rlbench.usercode import references


@dataclass(frozen=True)
class Report:
    """A report that has been written. You can restyle its `figures`, and then `save` it again.

    Attributes:
        path: The report's HTML page. Its figures and tables are in the same folder.
    """

    path: Path
    _findings: Findings = field(repr=False)
    _pictures: list[Picture] = field(repr=False)
    _films: Films = field(repr=False)

    @property
    def figures(self) -> dict[str, Figure]:
        """The Matplotlib figures, by the name of each one's PDF file without its suffix."""
        return {picture.name: picture.figure for picture in self._pictures}

    def save(self) -> None:
        """Write the page and its files, with the figures as they are now."""
        with _writing(self.path.parent):
            page.write(self.path.parent, self._findings, self._pictures, self._films)


def report(
    *folders: Place,
    out: Place | None = None,
    targets: Mapping[str, float] | None = None,
    normalise: Mapping[str, tuple[float, float]] | None = None,
    at_steps: float | Mapping[str, float] | None = None,
    at_seconds: float | Mapping[str, float] | None = None,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] | None = None,
    colours: Mapping[str, Any] | None = None,
    size: tuple[float, float] | None = None,
    xscale: Literal["auto", "linear", "log"] = "auto",
    yscale: Literal["linear", "log"] = "linear",
    videos: int = VIDEOS,
    trust: bool = False,
) -> Report:
    """Write a report that compares runs, as `rlbench report` does.

    Args:
        *folders: The folders to search for runs. The default is `outputs`.
        out: The folder to write to. The default is `report` in the first of `folders`.
        targets: For each environment, the return that counts as solved.
        normalise: For each environment, the two returns that count as 0 and 1.
        at_steps: The number of steps at which scores are compared: one number, or one for each
            environment.
        at_seconds: The training time at which scores are compared, in the same form.
        labels: For groups and environments, the label to show in place of each name.
        order: The names of the groups and environments that come first.
        colours: For each group, any colour that Matplotlib knows.
        size: The width of a figure and the height of one row of its panels, in inches.
        xscale: The scale of the axes of steps and seconds.
        yscale: The scale of the axes of returns.
        videos: How many runs to film. One run of each group is filmed first.
        trust: Whether to run the code that other people's runs name, to play their episodes.

    Returns:
        The report, with the path of its page and its figures.

    Raises:
        ValueError: If there are no runs, an option is bad, or `out` cannot be written.
    """
    options = Options.of(
        targets=targets,
        normalise=normalise,
        at_steps=at_steps,
        at_seconds=at_seconds,
        labels=labels,
        order=order,
        colours=colours,
        size=size,
        xscale=xscale,
        yscale=yscale,
        videos=videos,
    )
    with references.trusting(trust):
        return make_report(folders or ["outputs"], out, options)[0]


def make_report(
    folders: Sequence[Place], out: Place | None, options: Options, reload: int = 0
) -> tuple[Report, Findings]:
    """Write the report on the runs below the folders, and return it with what it found.

    A browser will `reload` its pages after so many seconds, or never if that is 0.
    """
    folder = Path(out or Path(folders[0], "report")).expanduser().absolute()
    with contextlib.closing(Player()) as player:
        findings = gather(folders, options, player)
        with _writing(folder):
            films = player.film_all(findings.comparisons, options.videos, folder)
    pictures = make_figures(findings.comparisons, findings.suite, findings.pens, options)
    pictures += by_task.make_figures(findings.comparisons, findings.pens, options, findings.censor)
    with _writing(folder):
        page.write(folder, findings, pictures, films, reload)
    return Report(folder / page.FILE_NAME, findings, pictures, films), findings


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"out: cannot write to {folder} ({error.strerror}).") from None
