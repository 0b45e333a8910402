"""The running statistics that put a team's observations in units of their own.

Each agent has its own, since one place in two agents' observations may hold different things.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.envs.batch import Batch
from rlbench.envs.teams import Team
from rlbench.policies import storage
from rlbench.policies.features import SCALING, Features, scaling_in
from rlbench.policies.normaliser import Moments, Scaling


def observe(team: Team, seen: Batch, scaling: Scaling) -> list[Moments]:
    """Return each agent's moments, over the rows in which it is present."""
    by_agent = {name: values.reshape(-1, team.size) for name, values in scaling.items()}
    moments = []
    for index, features in enumerate(_features_of(team)):
        rows = seen["features"][seen["present"][:, index], index, : features.inputs]
        own_scaling = {name: values[index] for name, values in by_agent.items()}
        moments.append(features.normaliser(own_scaling, lanes=1).moments_of(features.of(rows)))
    return moments


class TeamStatistics:
    """The moments of all observations so far, and the `scaling` that a policy holds for them."""

    def __init__(self, setup: Setup, normalise: bool) -> None:
        self._team = Team(setup.info.observation_space, setup.info.action_space)
        self._features = _features_of(self._team)
        self.gathers = normalise and not setup.model.init_from
        self.scaling: Scaling = {}
        if setup.model.init_from:  # Saved weights keep the statistics that they came with, if any.
            self.scaling = scaling_in(storage.read(setup.model.init_from).arrays)
        self.restore([features.empty() for features in self._features])

    def add(self, observed: Sequence[tuple[Any, ...]]) -> None:
        """Take in what `observe` gave."""
        pairs = zip(self._moments, observed, strict=True)
        self.restore([moments.merged(Moments(*more)) for moments, more in pairs])

    def state(self) -> list[tuple[Any, ...]]:
        return [tuple(moments) for moments in self._moments]

    def restore(self, state: Sequence[tuple[Any, ...]]) -> None:
        self._moments = [Moments(*moments) for moments in state]
        if not self.gathers:
            return
        arrays = {name: np.zeros((len(self._features), self._team.size)) for name in SCALING}
        for index, features in enumerate(self._features):
            for name, values in features.scaling(self._moments[index]).items():
                arrays[name][index, : len(values)] = values
        self.scaling = {name: values.ravel() for name, values in arrays.items()}


def _features_of(team: Team) -> list[Features]:
    return [Features(space) for space in team.observation_spaces.values()]
