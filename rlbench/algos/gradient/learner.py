"""The base of the public learners, and how a user's subclass of one is found and built."""

import difflib
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.diagnostics import Log
from rlbench.algos.gradient.modules import Perceptron
from rlbench.algos.gradient.twin import Twin, names_in
from rlbench.algos.gradient.weights import Adam, Networks, frozen_copy
from rlbench.algos.settings import LearnerSettings
from rlbench.errors import InputError
from rlbench.policies.torch_network import seeded
from rlbench.usercode import arguments, lookup

KEY = "algo.learner._target_"
OVERRIDABLE = ("target", "loss", "critic_loss", "actor_loss")  # Each learner has some of these.
# The training episodes' own figures have these names.
RESERVED = ("return_min", "return_mean", "return_max", "success_rate", "invalid_episodes")


class GradientLearner(ABC):
    """Networks, and the losses that they descend.

    The constructor makes the networks. Any further torch module or parameter that it assigns to an
    attribute is optimised and saved with them.
    """

    TWIN: ClassVar[type[Twin] | None] = None  # It serves the class that names it, and no subclass.

    # `assemble` sets these, after the constructor.
    networks: Networks
    added_adams: list[Adam]  # one for each module that is in none of the `network_groups`
    compiled_twin: Any  # None where autograd gives the gradients

    def __init__(self, setup: Setup, settings: LearnerSettings) -> None:
        self.setup = setup
        self.settings = settings
        self.logged = Log()
        self._target_copies: dict[nn.Module, nn.Module] = {}

    @abstractmethod
    def network_groups(self) -> list[list[nn.Module]]:
        """Return the algorithm's own modules, as a list for each optimiser. The first one acts."""

    def log(self, name: str, value: Tensor | np.ndarray | float) -> None:
        """Report a number as the metric `train/<name>`, averaged over recent updates.

        Args:
            name: The metric's name.
            value: A number, or a tensor or array whose mean is taken.
        """
        if name in RESERVED:
            raise InputError(f"{KEY}: train/{name} is rlbench's own metric. Log another name.")
        self.logged.add(name, value)

    def target_of(self, module: nn.Module) -> nn.Module:
        """Return the target network of `module`: a copy that follows it, and takes no gradient.

        Under PPO, the copy is the network as it was when it played the round.
        """
        if module not in self._target_copies:
            self._target_copies[module] = frozen_copy(module)
        return self._target_copies[module]

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return an array as a tensor on the learner's device."""
        return torch.from_numpy(array).to(self.setup.device)

    def assemble(self) -> None:
        """Give every network its optimiser and its target, and choose how gradients are found."""
        groups = self.network_groups()
        own = [module for group in groups for module in group]
        self._attributes = dict.fromkeys(part for _, part in self._trainable_attributes())
        added = [
            [part if isinstance(part, nn.Module) else nn.ParameterList([part])]
            for part in self._attributes
            if not any(part is module for module in own)
        ]
        self.networks = Networks([*groups, *added], self.setup.device, self.target_of)
        self.added_adams = self.networks.adams[len(groups) :]
        for module in nn.ModuleList(self.networks.online + self.networks.targets).modules():
            if isinstance(module, Perceptron):
                module.compiled = self.settings.compiled
        self.choose_twin()

    def choose_twin(self) -> None:
        """Set `compiled_twin`, if one was tested against the very losses that this learner has."""
        twin: type[Twin] | None = vars(type(self)).get("TWIN")
        self.compiled_twin = None
        if twin and self.settings.compiled and self.networks.compilable and not self.added_adams:
            self.compiled_twin = twin(self) if twin.digest(self) in twin.TESTED else None

    def take_logged(self) -> dict[str, float]:
        """Return the means of what was logged since the last call."""
        if self.compiled_twin is None:
            self._refuse_late_networks()
        return self.logged.take()

    def _refuse_late_networks(self) -> None:
        for name, part in self._trainable_attributes():
            if part not in self._attributes:
                raise InputError(
                    f"{KEY}: self.{name} was made after the constructor, so it would be neither "
                    "optimised nor saved. Make it in __init__."
                )

    def _trainable_attributes(self) -> Iterator[tuple[str, nn.Module | nn.Parameter]]:
        """Yield the modules and parameters in attributes, or in lists and dicts there."""
        targets = set(self._target_copies.values())
        for name, value in vars(self).items():
            parts = list(value.values()) if isinstance(value, dict) else value
            for part in parts if isinstance(parts, list | tuple) else [parts]:
                if isinstance(part, nn.Module | nn.Parameter) and part not in targets:
                    yield name, part


def check_loss(loss: object, method: Callable[..., Tensor]) -> Tensor:
    """Return what a loss method returned, if it is one number that can be descended."""
    name = getattr(method, "__name__", "a loss")
    if not isinstance(loss, Tensor) or loss.numel() != 1:
        found = f"shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise InputError(f"{KEY}: {name} must return a tensor of one number; got {found}.")
    if not loss.requires_grad:
        raise InputError(f"{KEY}: {name} returned a number that depends on no network's weights.")
    return loss


L = TypeVar("L", bound=GradientLearner)


def chosen_class(built_in: type[L], settings: LearnerSettings) -> type[L]:
    """Return the class that `algo.learner` names, or else the built-in one. Refuse a wrong one."""
    if settings.learner is None:
        return built_in
    chosen: type[L] = lookup.locate(settings.learner.target, KEY)
    ancestors = chosen.__mro__ if isinstance(chosen, type) else ()
    ours = [ancestor for ancestor in ancestors if ancestor.__module__.startswith("rlbench.")]
    if ours[:1] != [built_in]:
        found = f", and is one of {ours[0].__name__}" if ours else ""
        raise InputError(
            f"{KEY}: with algo={settings.family}, {settings.learner.target} must be a subclass of "
            f"rlbench.{built_in.__name__}{found}."
        )
    _refuse_idle_methods(chosen, built_in)
    constructor = functools.partial(cast(Any, chosen), None, None)  # the setup and the settings
    lookup.check_arguments(constructor, settings.learner.kwargs, "algo.learner")
    return chosen


def _refuse_idle_methods(chosen: type, built_in: type) -> None:
    """Refuse a method that looks like an override, but that nothing would call."""
    own = {
        name: member
        for ancestor in set(chosen.__mro__) - set(built_in.__mro__)
        for name, member in vars(ancestor).items()
        if isinstance(member, FunctionType)
    }
    called = set().union(*(names_in(inspect.unwrap(member).__code__) for member in own.values()))
    for name in sorted(own.keys() - called - set(dir(built_in))):
        if difflib.get_close_matches(name, OVERRIDABLE, cutoff=0.85):
            methods = ", ".join(method for method in OVERRIDABLE if hasattr(built_in, method))
            raise InputError(
                f"{KEY}: {built_in.__name__} never calls {name}, so it would have no effect. "
                f"The methods to override are: {methods}."
            )


def make_learner(built_in: type[L], setup: Setup, settings: LearnerSettings) -> L:
    """Build the chosen class. What its constructor draws from torch follows the run's seed."""
    chosen = chosen_class(built_in, settings)
    keys = arguments.decode(settings.learner.kwargs) if settings.learner else {}
    with seeded(seeding.derive(setup.seed, "learner")):
        learner = chosen(setup, settings, **keys)
    if not hasattr(learner, "logged"):
        raise InputError(f"{KEY}: the constructor must call super().__init__(*args).")
    learner.assemble()
    return learner
