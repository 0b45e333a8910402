"""What the user's own algorithm is given. It is public: see docs/extending.md.

Torch is imported only by the methods that need it, since it takes seconds to load.
"""

from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.algos.start import network_start
from rlbench.errors import DivergedError
from rlbench.policies.features import Features, scaled
from rlbench.policies.policy import PolicyData
from rlbench.rollout.actors import RoundSize
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.evaluate import Rows, task_label
from rlbench.rollout.sample import Sampling, sample

CALLS_PER_ITERATION = 2**20  # of `unroll`, each with seeds of its own


class Episode(NamedTuple):
    """An episode, or a piece of one, as tensors with a row for each step.

    Attributes:
        inputs: The observation before each step, flattened as the model takes it.
        actions: What was drawn: indices from 0, bits, or the numbers of a `Box` before their tanh.
        rewards: The rewards after `env.shaping`.
        next_inputs: The observation after each step.
        terminated: True on a last step that has no future, and false if a limit cut the episode.
        allowed: For each of the model's outputs, false where an action mask forbade that choice.
    """

    inputs: Any
    actions: Any
    rewards: Any
    next_inputs: Any
    terminated: Any
    allowed: Any


class Problem:
    """The environment and the model of a run. It plays episodes for you on the run's launcher.

    Attributes:
        observation_space: The environment's observation space, after its wrappers.
        action_space: The environment's action space, after its wrappers.
        initial: The model's initial parameters, as one flat vector.
    """

    def __init__(self, context: Context) -> None:
        self._context, info = context, context.setup.info
        self.observation_space, self.action_space = info.observation_space, info.action_space
        self._base, self.initial = network_start(context.setup)
        self._iteration = 0
        self._played: list[Episodes] = []  # by call in this iteration: the episodes that ended
        self._steps = 0  # of those calls
        self._actors = context.actors()

    def generator(self) -> np.random.Generator:
        """Return a generator for your own random draws, which are then the same after a resume.

        Its seed follows from the run's seed, the iteration, and the number of calls that have
        played episodes in that iteration.
        """
        indices = (self._iteration, len(self._played))
        return seeding.generator(self._context.setup.seed, "custom", *indices)

    def model(self) -> Any:
        """Return the run's model as a new torch module, with the `initial` parameters.

        The module maps a tensor of shape (steps, inputs) to one of shape (steps, outputs).
        """
        from rlbench.algos.gradient import standalone
        from rlbench.policies import torch_network

        module = standalone.to_module(self._base.spec["network"], self.initial)
        torch_network.load_buffers(module, self._base.arrays)
        return module.to(self._context.setup.device)

    def policy(self, parameters: Any) -> PolicyData:
        """Make a policy that can be validated and saved.

        Args:
            parameters: A flat vector like `initial`, or a module that `model` has made.

        Returns:
            The value for `Algorithm.policy` to return.
        """
        base = self._base
        if hasattr(parameters, "state_dict"):
            from rlbench.algos.gradient import standalone
            from rlbench.policies import torch_network

            base = base.holding(**torch_network.buffers_of(parameters))
            parameters = standalone.to_vector(parameters)
            if parameters.size != self.initial.size:
                raise ValueError("Expected a module that problem.model() has made.")
        return base.holding(parameters=np.array(parameters, np.float32).reshape(1, -1))

    def returns(self, population: np.ndarray, episodes: int) -> np.ndarray:
        """Play each of several parameter vectors on the same new episodes.

        Args:
            population: The vectors, with a row for each.
            episodes: How many episodes each vector plays.

        Returns:
            The returns after `env.shaping`, of shape (vectors, episodes). An episode that met NaN
            or infinity has `-inf`.
        """
        rows = Rows(np.atleast_2d(population))
        if rows.parameters.shape[1:] != self.initial.shape:
            raise ValueError(f"Expected vectors of {self.initial.size} parameters.")
        (name, seeds), workers = self._next_call(episodes), self._context.workers
        self._played.append(
            workers.score_population(name, self._base, rows, np.arange(len(rows)), seeds)
        )
        self._steps += int(self._played[-1].lengths.sum())
        returns = self._played[-1].shaped_returns.reshape(len(rows), episodes)
        return np.where(np.isnan(returns), -np.inf, returns)

    def collect(self, model: Any, episodes: int, noise: Any = 1.0) -> list[Episode]:
        """Play whole episodes on new seeds, sampling each action.

        Args:
            model: A module that `model` has made, or a flat vector of parameters.
            episodes: How many episodes to play.
            noise: The standard deviation around continuous outputs, or the softmax temperature of
                discrete ones. It is one number, or one for each output.

        Returns:
            The episodes, without those that met NaN or infinity.
        """
        policy, workers = self._finite_policy(model), self._context.workers
        noise, (name, seeds) = self._checked(noise), self._next_call(episodes)
        shared, calls = (
            workers.launcher.share((workers.env, Sampling(policy, noise, workers.shaping))),
            [],
        )
        for index, part in enumerate(workers.cut(episodes)):
            place = (self._iteration, len(self._played), index)
            noise_seed = seeding.derive(self._context.setup.seed, "custom noise", *place)
            arguments = (shared, seeds[part], noise_seed)
            calls.append((task_label(name, index, seeds[part]), arguments))
        parts, played = zip(*workers.launcher.map(sample, calls), strict=True)
        self._played.append(Episodes.join(played))
        self._steps += int(self._played[-1].lengths.sum())
        return [self._as_tensors(**episode) for part in parts for episode in part]

    def unroll(
        self, model: Any, steps: int, noise: Any = 1.0, lanes: int = 1, actors: int = 1
    ) -> list[Episode]:
        """Play a fixed number of steps, continuing the episodes that the last call left open.

        Args:
            model: As in `collect`. It must not be recurrent.
            steps: How many steps each actor plays.
            noise: As in `collect`.
            lanes: The most episodes that an actor plays side by side.
            actors: How many tasks play, each of which can run on its own worker.

        Returns:
            The pieces that were played. Each is a whole episode, or the part of one in this call.
        """
        if self._context.setup.model.capabilities.recurrent:
            raise ValueError("A recurrent model reads whole episodes. Use problem.collect.")
        counts = (actors, lanes, steps)
        if not all(isinstance(count, int | np.integer) and count > 0 for count in counts):
            raise ValueError("steps, lanes and actors must be whole numbers above 0.")
        shaping = self._context.workers.shaping
        behaviour = Sampling(self._finite_policy(model), self._checked(noise), shaping)
        number = self._iteration * CALLS_PER_ITERATION + len(self._played)
        played = self._actors.finish(self._actors.start(number, behaviour, RoundSize(*counts)))
        self._played.append(Episodes.join([own.episodes for own in played]))
        self._steps += sum(own.steps for own in played)
        return [self._as_tensors(**piece) for own in played for piece in own.digest or ()]

    def _finite_policy(self, model: Any) -> PolicyData:
        policy = self.policy(model)
        if not np.isfinite(policy.arrays["parameters"]).all():
            raise DivergedError("Learning diverged: the model's parameters are no longer finite.")
        return policy

    def _next_call(self, episodes: int) -> tuple[str, np.ndarray]:
        """Its name in errors, and its episodes' seeds."""
        if not 0 < episodes <= seeding.MAX_EPISODES:
            raise ValueError(f"episodes must be from 1 to {seeding.MAX_EPISODES:,}: {episodes}.")
        seed, call = self._context.setup.seed, len(self._played)
        seeds = seeding.training_seeds(seed, f"call {call}", self._iteration, episodes)
        return f"iteration {self._iteration + 1}, call {call + 1}", seeds

    def _checked(self, noise: Any) -> np.ndarray:
        given = noise.tolist() if hasattr(noise, "tolist") else noise
        scale, outputs = np.array(given, float), self._base.spec["network"]["outputs"]
        if (
            scale.shape not in ((), (1,), (outputs,))
            or not (np.isfinite(scale) & (scale >= 0)).all()
        ):
            raise ValueError(f"noise must be one number or {outputs}, and none below 0: {given}.")
        return scale

    def _as_tensors(self, observations: Any, **arrays: np.ndarray) -> Episode:
        import torch

        inputs = scaled(Features(self.observation_space).flatten(observations), self._base.arrays)
        arrays |= {"inputs": inputs[:-1], "next_inputs": inputs[1:]}
        # Copies, since a checkpoint may yet hold the task's result.
        device = self._context.setup.device
        return Episode(**{name: torch.tensor(a, device=device) for name, a in arrays.items()})
