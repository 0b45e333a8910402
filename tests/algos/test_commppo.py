import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

import rlbench
from rlbench.algos.comm.ppo import barrier, score
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.on_policy.advantages import estimate
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.policies.teams.channel import Channel
from rlbench.rollout.collect import Trajectory
from rlbench.runs.folder import RunFolder
from tests.algos.test_ppo import in_pieces, played, rollout_of
from tests.helpers import BRIEF, build, train

SIGNAL = ["algo=commppo", "env=signal", "budget.iterations=20", "eval.episodes=200"]
TRAFFIC = ["algo=commppo", "env=traffic", "algo.steps=40", "algo.lanes=3", "model.hidden=[8]"]


class Pointing(ParallelEnv):
    """One agent sees a number, and both are paid for how near the other's action comes to it."""

    metadata = {}
    possible_agents = ("seer", "doer")

    def observation_space(self, agent):
        return Box(-1, 1, (1,))

    def action_space(self, agent):
        return Box(2, 4, (1,)) if agent == "doer" else Box(-1, 1, (2,))

    def reset(self, seed=None, options=None):
        self.agents, self.goal = ["seer", "doer"], np.random.default_rng(seed).uniform(-0.8, 0.8, 1)
        self.seen = {"seer": self.goal.astype("f4"), "doer": np.zeros(1, "f4")}
        return self.seen, {}

    def step(self, actions):
        assert all(self.action_space(agent).contains(actions[agent]) for agent in self.agents)
        miss, self.agents = abs(actions["doer"] - 3 - self.goal).item(), []
        return self.seen, *(dict.fromkeys(self.seen, v) for v in (-miss, True, False)), {}


@pytest.mark.parametrize("pooling", ["mean", "attention"])
def test_it_learns_to_signal(pooling):
    run = train(*SIGNAL, f"algo.pooling={pooling}")
    record = RunFolder(run.dir).record()
    assert run.result["return_mean"] == record["channel"]["intact"] == 1
    assert max(record["channel"]["muted"], record["channel"]["shuffled"]) < 0.4
    assert record["messages"]["signalling_observation"] > 1.9
    assert record["messages"]["listening"] > 0.9


def test_mappo_has_no_channel_however_much_its_critic_sees():
    run = train(*SIGNAL, "algo.message=none", "algo.central_critic=true", "budget.iterations=8")
    assert run.result["return_mean"] < 0.4 and "messages" not in RunFolder(run.dir).record()


def test_continuous_actions_are_learned_and_stay_in_their_bounds(cli):
    own = ["algo=commppo", "env=pettingzoo", "env.entry_point=tests.algos.test_commppo:Pointing"]
    own += ["env.common_reward=true", "env.reuse=true", "algo.steps=128", "algo.batch_size=64"]
    assert "steps/s" in cli("check", *own)
    run = train(*own, "budget.iterations=12", "eval.episodes=50")
    assert (
        run.result["return_mean"] > -0.15 and RunFolder(run.dir).record()["channel"]["muted"] < -0.3
    )
    seen = {"seer": np.float32([0.5]), "doer": np.float32([0])}
    assert rlbench.load_policy(run.dir).act(seen)["doer"] == pytest.approx([3.5], abs=0.2)


@pytest.mark.parametrize(
    "changes",
    ["algo.pooling=attention", "algo.memory=2 algo.gate=true", "algo.delay=1 algo.shared=false"],
)
def test_pieces_gone_over_again_give_the_probabilities_that_they_were_played_with(changes):
    still = ["algo.normalise=false", "algo.learning_rate=1e-12", "algo.epochs=1"]
    learner = build(*TRAFFIC, *changes.split(), *still, "algo.batch_size=50").learner
    # With larger weights the recurrence is chaotic, and magnifies the rounding of each CPU type.
    learner.networks.weights.normal_(std=0.35, generator=torch.Generator().manual_seed(0))
    actor, trajectory = played(learner, 6)
    whole, cut = (rollout_of(actor, own) for own in (trajectory, in_pieces(trajectory, 7)))
    assert learner.estimate(cut).values == pytest.approx(learner.estimate(whole).values, abs=1e-4)
    metrics = learner.learn([(cut, None)], np.random.default_rng(0), lambda: None)
    assert abs(metrics["kl"]) < 1e-6 and metrics["clip_fraction"] == 0


def test_a_team_goes_on_from_its_memory_and_restarts_single_lanes():
    algorithm = build(*TRAFFIC, "algo.memory=1", "algo.delay=1", "env.kwargs.arrival_rate=1.0")
    world, lanes = algorithm.context.workers.env.build(None), np.arange(2)
    world.reset(lanes)
    seen = world.step(np.zeros((2, 5), int), lanes).observations
    seen["features"] += 1
    del seen["new"]
    first, second = (algorithm.policy().build() for _ in range(2))
    for policy in (first, second):
        policy.scaling = {}
        policy.start(np.zeros(2, int))
    first.act(seen, lanes)
    first.restart(lanes[1:])
    for part in first.memory().values():
        assert [row.any() for row in part] == [True, False]

    second.remember(first.memory())
    for policy in (first, second):
        policy.act(seen, lanes)
    np.testing.assert_equal(first.memory(), second.memory())


def test_numbers_that_an_agent_lacks_are_not_scored():
    masks, log_std = torch.tensor([[True, False]]), torch.tensor([0.0, 3.0])
    log_probs, entropies = score(torch.zeros(1, 2), log_std, masks, torch.tensor([[1.0, 9.0]]))
    assert (log_probs.item(), entropies.item()) == pytest.approx((-1.418939, 1.418939))


def test_a_newcomer_remembers_nothing_of_its_place():
    agents = build(*TRAFFIC, "algo.memory=1", "algo.message=none").learner.method.agents
    batch = build(*TRAFFIC).context.workers.env.build(None).reset(np.arange(1))
    seen = {name: torch.from_numpy(column) for name, column in batch.items()}
    seen["new"][0, 0], fresh = True, agents.first_state(1)
    used = type(fresh)(*(part + 1 for part in fresh))
    first, second = (agents.step(seen, state, None, None).hidden[0] for state in (fresh, used))
    assert (first == second).flatten(1).all(1).tolist() == [True, False, False, False, False]


def test_the_barrier_pulls_up_a_forgotten_action_and_ignores_a_forbidden_one():
    logits = torch.tensor([[30.0, 0.0, 50.0]], requires_grad=True)
    barrier(logits, torch.tensor([[True, True, False]])).backward()
    assert logits.grad[0].tolist() == pytest.approx([0.5, -0.5, 0])


def test_an_idle_agent_keeps_its_memory_and_changes_nothing_for_the_others():
    agents = build(*TRAFFIC, "algo.memory=1").learner.method.agents
    world = build(*TRAFFIC, "env.kwargs.arrival_rate=1.0").context.workers.env.build(None)
    world.reset(lanes := np.arange(1))
    batch = world.step(np.zeros((1, 5), int), lanes).observations
    seen = {name: torch.from_numpy(column) for name, column in batch.items() if name != "new"}
    state = agents.first_state(1)
    state.hidden.fill_(0.5)
    whole = agents.step(seen, state, None, None)
    sparing = agents.step(seen | {"new": torch.zeros(1, 5, dtype=torch.bool)}, state, None, None)
    cars = seen["present"]
    assert cars.sum() == 2
    torch.testing.assert_close(sparing.heads.logits[cars], whole.heads.logits[cars])
    assert (sparing.hidden[~cars] == 0.5).all()


@pytest.mark.slow
@pytest.mark.slow
def test_it_learns_to_give_way():
    run = train(*TRAFFIC[:2], "budget.steps=60_000", "eval.episodes=100")
    assert run.result["success_rate"] > 0.8 and run.result["cars_passed"] > 6
    assert RunFolder(run.dir).record()["channel_success"]["muted"] < 0.5


def test_advantages_follow_each_life():
    # One place: a car acts twice and leaves, and the next is cut off by the round's end.
    seen = {
        "acting": np.ones((4, 1), bool),
        "present": np.ones((4, 1), bool),
        "new": np.array([[1], [0], [1], [0]], bool),
    }
    trajectory = Trajectory(*[None] * len(Trajectory._fields))._replace(
        observations={name: column[:-1] for name, column in seen.items()},
        next_observations={name: column[1:] for name, column in seen.items()},
        lane=np.zeros(3, int),
        age=np.arange(3),
        ended=np.zeros(3, bool),
    )
    outcomes = Outcomes.of_team(trajectory, np.array([[1.0], [2.0], [4.0]]))
    values = np.float32([[1], [2], [3], [10]])
    found = estimate(outcomes, np.array([3]), values[:-1], values[1:], RewardScale(0.5), 1.0)
    assert found.advantages[:, 0].tolist() == [1 + 0.5 * 2 - 1, 2 - 2, 4 + 0.5 * 10 - 3]
    assert outcomes.age[:, 0].tolist() == [0, 1, 0]


def test_pooling_takes_the_mean_or_the_best_match_of_those_who_are_heard():
    messages = torch.tensor([[[1.0, 0.0], [0.0, 1.0], [5.0, 5.0]]])
    hears = torch.tensor([[[0, 0, 0], [1, 0, 0], [1, 1, 0]]], dtype=torch.bool)
    channel = Channel({"delivery": 1.0, "pooling": "mean", "agents": "abc"}, 2)
    assert channel.deliver(messages, hears, None)[0].tolist() == [[0, 0], [1, 0], [0.5, 0.5]]
    queries = torch.tensor([[[0.0, 500.0]] * 3])
    assert channel.deliver(messages, hears, None, queries)[0].tolist() == [[0, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize("algo", ["commppo", "commdqn", "dial"])
def test_traffic_is_trained_scored_filmed_and_reported(algo, cli):
    small = TRAFFIC[2:] if algo == "commppo" else ["algo.episodes=2", "algo.updates=1"]
    run = train(f"algo={algo}", "env=traffic", *small, *BRIEF, "budget.iterations=2")
    assert {"cars_passed", "success_rate"} <= run.result.keys()
    if algo == "commppo":
        shown = cli("eval", run.dir, "--video", "junction.gif")
        assert "cars passed" in shown and "Success intact" in shown and "listening" in shown
        page = rlbench.report("outputs", videos=0).path
        assert "listening" in page.with_name("messages.csv").read_text()
