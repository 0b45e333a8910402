"""A team's learner: play a batch of episodes on the launcher, then update from replay."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from rlbench import seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Context
from rlbench.algos.comm.demonstration import Curriculum
from rlbench.algos.comm.experience import Packing, collect
from rlbench.algos.comm.losses import team_loss
from rlbench.envs import spaces
from rlbench.policies import storage
from rlbench.policies.agents import Agents
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import seeded
from rlbench.rollout.evaluate import task_label, training_metrics
from rlbench.rollout.play import Episodes, Rules

if TYPE_CHECKING:
    from rlbench.algos.comm.settings import CommSettings


class TeamLearner:
    def __init__(self, context: Context, settings: "CommSettings") -> None:
        self.context, self.settings = context, settings
        spec = settings.describe(context.info, context.model)
        self.base = PolicyData.describe("team", context.env, context.info, team=spec)
        with seeded(seeding.derive(context.seed, "weights")):
            self.online = Agents(spec).to(context.device)
        if context.model.init_from:
            learning.load(self.online, storage.read(context.model.init_from).arrays)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimiser = _optimiser(settings, list(self.online.parameters()))
        self.replay = settings.make_replay()
        rules = Rules.of(context.env.shaping, context.info.max_steps)
        self.packing = Packing(settings.steps_per_sequence(context.info), settings.own_share, rules)
        self.curriculum = Curriculum(settings, context.env) if settings.demonstration else None
        self.iteration = self.steps = self.updates = self.owed = self.latest = 0
        self.metrics: dict[str, Any] | None = None  # this iteration's, once it has played

    def step(self) -> dict[str, Any]:
        if self.metrics is None:
            self.metrics = self._play()
            self.steps += self.metrics["steps"]
            if len(self.replay) and self.steps >= self.settings.warmup_steps:
                self.owed = self.settings.updates
        sigma = self.settings.dru_sigma_at(self.steps)
        self.online.channel.dru_sigma = self.target.channel.dru_sigma = sigma
        while self.owed:
            self.context.pause("", 0.0)
            self.metrics["train/loss"] = self._update()
            self.owed -= 1
        metrics, self.metrics = self.metrics, None
        self.iteration += 1
        return metrics

    def policy(self) -> PolicyData:
        team = self.base.spec["team"] | {"dru_sigma": self.settings.dru_sigma_at(self.steps)}
        return PolicyData(self.base.spec | {"team": team}, learning.export(self.online))

    def state(self) -> dict[str, Any]:
        return {
            "online": learning.export(self.online),
            "target": learning.export(self.target),
            "optimiser": self.optimiser.state_dict()["state"],
            "replay": self.replay.state(),
            "counts": [self.iteration, self.steps, self.updates, self.owed, self.latest],
            "metrics": self.metrics,
        }

    def restore(self, state: dict[str, Any]) -> None:
        learning.load(self.online, state["online"])
        learning.load(self.target, state["target"])
        # Hyper-parameters come from the settings, which PBT may have changed.
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state["optimiser"]})
        self.replay.restore(state["replay"])
        self.iteration, self.steps, self.updates, self.owed, self.latest = state["counts"]
        self.metrics = state["metrics"]

    def _play(self) -> dict[str, Any]:
        context, settings = self.context, self.settings
        epsilon = settings.epsilon_at(self.steps)
        env = self.curriculum.env(self.iteration) if self.curriculum else context.env
        seeds = seeding.training_seeds(context.seed, "episodes", self.iteration, settings.episodes)
        arguments = (env, context.launcher.share(self.policy()), epsilon, self.packing)
        calls = [
            (
                task_label(f"iteration {self.iteration + 1}", i, seeds[part]),
                (*arguments, seeds[part]),
            )
            for i, part in enumerate(context.arena.cut(len(seeds)))
        ]
        sequences, played = zip(*context.launcher.map(collect, calls), strict=True)
        metrics = training_metrics(Episodes.join(played)) | {"train/epsilon": epsilon}
        batches = list(filter(None, sequences))
        if self.curriculum and (shown := self.curriculum.newly_shown(self.iteration, self.packing)):
            batches.append(shown)
            metrics["steps"] += int(shown["valid"].sum())
        if batches:
            entries = spaces.concatenate(batches)
            self.replay.add(entries)
            self.latest = min(len(entries["valid"]), len(self.replay))
        return metrics

    def _update(self) -> float:
        settings, replay, device = self.settings, self.replay, self.context.device
        rng = seeding.generator(self.context.seed, "update", self.updates)
        if settings.on_policy:
            rows, weights = (replay.added - 1 - np.arange(self.latest)) % replay.capacity, None
        else:
            rows, weights = replay.draw(settings.batch_size, rng, self.updates)
        batch = {name: torch.from_numpy(a[rows]).to(device) for name, a in replay.arrays.items()}
        importance = None if weights is None else torch.from_numpy(weights).to(device)
        loss, errors = team_loss(settings, self.online, self.target, batch, importance, rng)
        learning.check_finite(loss.item(), "algo.learning_rate")
        learning.descend(self.optimiser, loss, settings.max_gradient_norm)
        replay.prioritise(rows, errors.cpu().numpy())
        self.updates += 1
        if self.updates % settings.target_every == 0:
            self.target.load_state_dict(self.online.state_dict())
        return loss.item()


def _optimiser(settings: "CommSettings", parameters: list[Any]) -> torch.optim.Optimizer:
    rate, momentum = settings.learning_rate, settings.momentum
    if settings.optimiser == "sgd":
        return torch.optim.SGD(parameters, rate, momentum, foreach=True)
    if settings.optimiser == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, alpha=0.95, momentum=momentum, foreach=True)
    return torch.optim.Adam(parameters, rate, (momentum, 0.999), fused=True)
