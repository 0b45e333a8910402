"""What the trials of any sweep share: their settings, their seeds and their folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rlbench.config import layers, overrides, own_keys
from rlbench.config.files import Folders
from rlbench.errors import InputError
from rlbench.runs.folder import SWEEPS
from rlbench.runs.settings import Job
from rlbench.studies.composing import Composer

DEFAULT_SEEDS = (0,)
FINAL = "final"  # the folder of the final round, among the trials
FINALISTS = 3
FINAL_SEEDS = 5


class FinalRoundSize(NamedTuple):
    """How many of the best trials enter the final round, and on how many seeds."""

    finalists: int = FINALISTS
    seeds: int = FINAL_SEEDS


@dataclass(frozen=True)
class Search:
    """A sweep, whoever draws its values."""

    label: str  # names its folder
    fixed: list[str]  # overrides for every trial
    searched: list[str]  # the keys that it draws
    seeds: tuple[int, ...]  # on each of which every trial is trained

    @property
    def folder(self) -> Path:
        given = overrides.parse(self.fixed)
        roots = [override.value for override in given if override.key == "output_dir"]
        return Path(str(roots[-1]) if roots else "outputs", SWEEPS, self.label).expanduser()

    def texts(self, drawn: list[str]) -> list[str]:
        """Return the overrides of a trial, but for its seed and its place."""
        replaced = set(map(overrides.key_of, drawn))
        return [*(text for text in self.fixed if overrides.key_of(text) not in replaced), *drawn]

    def trial_jobs(self, drawn: list[str]) -> list[Job]:
        """Return a trial's job for each seed. They take no test."""
        return self._jobs(drawn, self.seeds, self.label, self.folder)

    def final_jobs(self, drawn: list[str], seeds: Iterable[int]) -> list[Job]:
        """Return the jobs of one finalist, which take no test either."""
        return self._jobs(drawn, seeds, f"{self.label}-{FINAL}", self.folder / FINAL)

    def _jobs(self, drawn: list[str], seeds: Iterable[int], study: str, folder: Path) -> list[Job]:
        texts = [overrides.to_text("study", study), *self.texts(drawn)]
        texts += [overrides.to_text("output_dir", str(folder)), "eval.final=validation"]
        composer = Composer()
        return [composer.job([*texts, f"seed={seed}"]) for seed in seeds]


def split_off_seeds(texts: list[str]) -> tuple[list[str], tuple[int, ...]]:
    """Return the other overrides, and the seeds in one such as seed=0,1,2, if there is one."""
    own = [text for text in texts if overrides.key_of(text) == "seed"]
    others = [text for text in texts if text not in own]
    if not own:
        return others, DEFAULT_SEEDS
    return others, checked_seeds(map(_resolved, overrides.sweep_values(own[-1], Folders())))


def _resolved(text: str) -> object:
    """Return the value of one seed's override, which may come from an environment variable."""
    layered = layers.stack({}, [layers.layer_of(overrides.parse([text]))])
    value = own_keys.made_plain(layers.resolved(layered))["seed"]
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def checked_seeds(values: Iterable[object]) -> tuple[int, ...]:
    """Return the different seeds among some values, or refuse what is no seed."""
    seeds = []
    for value in values:
        if type(value) is not int or value < 0:
            raise InputError(f"seed: must be whole numbers from 0, such as 0,1,2; got {value!r}.")
        seeds.append(value)
    if not seeds:
        raise InputError("seed: give at least one, as in seed=0,1,2.")
    return tuple(dict.fromkeys(seeds))


def check_fixed(texts: list[str]) -> None:
    """Refuse the settings that no trial could keep."""
    for text in texts:
        key = overrides.key_of(text)
        value = text.partition("=")[2]
        if key == "eval.final" and value != "validation":
            raise InputError(
                "eval.final: a sweep's trials take no test, since choosing by it would inflate it. "
                "Leave the key out, and test the best settings in a run of their own."
            )
        if key == "run_dir" and value != "null":
            raise InputError("run_dir: a sweep has a folder for each trial. Give output_dir.")
