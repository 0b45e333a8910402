"""A user's function or class from one observation to one action, as a policy for many lanes."""

import contextlib
import copy
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.system import notices
from rlbench.usercode import lookup

KEY = "algo.policy"
SPACES = ("observation_space", "action_space")  # A constructor gets those that it names.
METHODS = ("act", "predict", "__call__")  # An object acts by the first that it has.
MASK_NAMES = ("action_mask", "action_masks")
# A function with both has the signature of Stable-Baselines3's `predict`, and hands its state on.
PREDICT_NAMES = frozenset({"state", "episode_start"})
CLIPPED_WARNING = (
    "The scripted policy gave actions outside the action space. They were clipped to its bounds, "
    "which hold for every learner too."
)
SHARED_WARNING = (
    "The scripted policy is an object that cannot be copied ({}), so episodes that are played side "
    "by side share it. If it remembers anything between steps, give its class instead."
)


def describe(path: str, env: EnvSettings, info: EnvInfo) -> PolicyData:
    """Return the policy that an import path stands for, or refuse one that cannot act."""
    if info.agents or not isinstance(info.action_space, spaces.LEAVES):
        raise InputError(
            f"{KEY}: is for a single agent with Box, Discrete, MultiDiscrete or MultiBinary "
            f"actions, and this environment has {info.action_space!s:.200}."
        )
    _check(lookup.locate(path, KEY), lookup.short_name(path))
    return PolicyData.describe("scripted", env, info, policy=path)


def _check(given: Any, name: str) -> None:
    is_class = _is_class(given)
    method = _acting_method(getattr(given, "func", given) if is_class else given, is_class)
    if method is None:
        raise InputError(
            f"{KEY}: {name} cannot act. Give a function from an observation to an action, or a "
            "class with such a method, named act, predict or __call__."
        )
    try:
        if is_class:
            _bind(given, (), SPACES)
        else:
            _bind(method, ("observation",), (*MASK_NAMES, *PREDICT_NAMES, "deterministic"))
    except TypeError as error:
        takes = " and ".join(SPACES) + " if it names them" if is_class else "an observation"
        raise InputError(
            f"{KEY}: {name} cannot be called ({error}). It gets {takes}, so give any other "
            "argument a default."
        ) from None


def _bind(function: Callable[..., Any], first: tuple[str, ...], offered: tuple[str, ...]) -> None:
    """Raise a TypeError unless a function takes these arguments, and the offered that it names."""
    with contextlib.suppress(ValueError):  # A compiled function may have no signature.
        signature = inspect.signature(function)
        later = list(signature.parameters)[len(first) :]
        signature.bind(*first, **{name: None for name in offered if name in later})


def _is_class(given: Any) -> bool:
    return isinstance(given.func if isinstance(given, functools.partial) else given, type)


def _acting_method(holder: Any, is_class: bool = False) -> Callable[..., Any] | None:
    """Return what to call on an object. A function is its own method."""
    if is_class:  # Every class can be called, which says nothing of its instances.
        names = [name for name in METHODS if any(name in vars(base) for base in holder.__mro__)]
    else:
        names = [name for name in METHODS if callable(getattr(holder, name, None))]
    if not names:
        return None
    method: Callable[..., Any] = holder if names[0] == "__call__" else getattr(holder, names[0])
    return method


def _further_names(function: Callable[..., Any] | None) -> frozenset[str]:
    """Return the parameters after the observation, but for those that a partial has set."""
    try:
        names = list(inspect.signature(function).parameters)[1:] if function else []
    except ValueError:
        return frozenset()
    return frozenset(names).difference(getattr(function, "keywords", ()))


class _Player:
    """The user's policy in one episode."""

    def __init__(self, given: Any, offered_spaces: dict[str, Space[Any]]) -> None:
        if _is_class(given):
            own = given(**lookup.accepted(given, offered_spaces))
        elif _further_names(_acting_method(given)) >= PREDICT_NAMES:
            own = given
        else:
            own = _copy_for_an_episode(given)
        if callable(reset := getattr(getattr(own, "__self__", own), "reset", None)):
            reset()
        method = _acting_method(own)
        assert method is not None
        self._method = method
        self._names = _further_names(method)
        self._state = None
        self._begins = True

    def act(self, observation: Any, mask: np.ndarray | None) -> Any:
        """Return the action for an observation."""
        offered: dict[str, Any] = dict.fromkeys(MASK_NAMES, mask) | {"deterministic": True}
        hands_state_on = self._names >= PREDICT_NAMES
        if hands_state_on:
            offered |= {"state": self._state, "episode_start": np.array([self._begins])}
        self._begins = False
        answer = self._method(observation, **{k: v for k, v in offered.items() if k in self._names})
        # A lambda around `predict` passes on its pair of an action and no state.
        if isinstance(answer, tuple) and len(answer) == 2 and (hands_state_on or answer[1] is None):
            answer, self._state = answer
        return answer


def _copy_for_an_episode(given: Any) -> Any:
    """Return a copy of an object, or of the one behind a method. A function stays as it is."""
    try:
        return copy.deepcopy(given)
    except Exception as error:
        notices.post(SHARED_WARNING.format(f"{error!s:.100}"))
        return given


class ScriptedPolicy(Policy):
    """Asks the user's code for each lane's action in turn."""

    def __init__(self, data: PolicyData) -> None:
        self._given = lookup.locate(data.spec["policy"], KEY)
        self._spaces = {name: spaces.from_json(data.spec[name]) for name in SPACES}
        self._players: dict[int, _Player] = {}
        self._rng = seeding.generator(0, "scripted policy")

    def start(self, members: np.ndarray) -> None:
        self._players.clear()

    def restart(self, lanes: np.ndarray) -> None:
        for lane in lanes.tolist():
            self._players.pop(lane, None)

    def seed_lanes(self, lanes: np.ndarray, seeds: np.ndarray) -> None:
        self._rng = seeding.generator(int(seeds[0]), "scripted policy")

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        space = self._spaces["action_space"]
        choices = spaces.choices(space)
        answers = []
        with _lending_generators(int(self._rng.integers(2**31))):
            for row, lane in enumerate(lanes.tolist()):
                if lane not in self._players:
                    self._players[lane] = _Player(self._given, self._spaces)
                mask = np.ones(choices, dtype=bool) if choices else None
                if self.allowed is not None:
                    mask = self.allowed[lane].copy()
                answers.append(self._players[lane].act(_one_row(observations, row), mask))
        return Decision(_as_actions(answers, space))


def _one_row(observations: Batch, row: int) -> Any:
    """Return a lane's observation as a copy, which the user's code may keep or change."""
    return spaces.map_batch(lambda array: array[row].copy(), observations)


@contextlib.contextmanager
def _lending_generators(seed: int) -> Iterator[None]:
    """Seed the global generators for a block, so that a policy which draws from one repeats."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(seeding.lend_global_generators(seed))
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


def _as_actions(answers: list[Any], space: Space[Any]) -> np.ndarray:
    """Return the user's answers as a batch that lies in the action space."""
    actions = np.array([_as_numbers(answer, space) for answer in answers])
    if isinstance(space, Box):
        actions = actions if space.dtype.kind == "f" else actions.round()
        clipped = actions.clip(space.low, space.high)
        if not np.allclose(clipped, actions):
            notices.post(CLIPPED_WARNING)
        return clipped.astype(space.dtype)
    whole = actions.astype(space.dtype)
    for answer, numbers, action in zip(answers, actions, whole, strict=True):
        fits = space.contains(int(action) if isinstance(space, Discrete) else action)
        if not fits or (numbers != action).any():
            raise _no_action(answer, space)
    return whole


def _as_numbers(answer: Any, space: Space[Any]) -> np.ndarray:
    numbers = answer.tolist() if hasattr(answer, "tolist") else answer  # It may be a tensor.
    try:
        action = np.array(numbers, dtype=float).reshape(space.shape or ())
    except (TypeError, ValueError):
        raise _no_action(answer, space) from None
    if not np.isfinite(action).all():
        raise _no_action(answer, space)
    return action


def _no_action(answer: Any, space: Space[Any]) -> InputError:
    return InputError(f"{KEY}: gave {answer!r:.100}, which is no action in {space!s:.200}.")
