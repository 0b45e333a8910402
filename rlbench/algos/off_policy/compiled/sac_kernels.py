"""A run of SAC's updates as one kernel: the critics, the actor, the temperature and the targets."""

import math
from typing import NamedTuple

import numpy as np

from rlbench.kernels.backprop import CHUNK, Network, gather
from rlbench.kernels.calls import call
from rlbench.kernels.jit import kernel
from rlbench.kernels.matrix import line
from rlbench.kernels.optimisers import BETA1, AdamArrays, adam_step, move_towards
from rlbench.kernels.records import subroutine
from rlbench.policies.distributions import LOG_STD_MAX, LOG_STD_MIN, LOG_STD_START, squashed_number

LARGEST_EXPONENT = 80.0  # so that a diverging temperature shows in the loss, and does not overflow
TARGET_NOISE, ACTOR_NOISE = range(2)  # An update draws twice for each row.


class Rows(NamedTuple):
    """The columns of a `Batch` that holds the rows of many updates, one update after another."""

    inputs: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    next_inputs: np.ndarray
    weights: np.ndarray
    entropies: np.ndarray


class Rules(NamedTuple):
    """The settings that the updates follow."""

    rate: float
    tau: float
    learn_temperature: bool
    temperature: float  # if it is not learned
    target_entropy: float  # of a whole action


class Draws(NamedTuple):
    """The actor's draws for one chunk of rows."""

    actions: np.ndarray  # a line for each number of an action
    spreads: np.ndarray  # σε, in the same lines
    log_probs: np.ndarray


@kernel
def update(
    actor: Network,
    critics: tuple[Network, Network],
    target_critics: tuple[Network, Network],
    adams: tuple[AdamArrays, AdamArrays, AdamArrays],
    averaged: tuple[np.ndarray, np.ndarray],
    batch: Rows,
    noise: np.ndarray,
    releases: np.ndarray,
    rules: Rules,
    draws: Draws,
    fit: np.ndarray,
) -> float:
    """Make an update for each share of the learning rate in `releases`, which the actor gets.

    `averaged` are all targets' weights and all online ones, and `noise` is (updates, 2, rows,
    actions). The lines of `fit` get the last update's first values and targets. Return the
    policy's entropy in that update.
    """
    actor_adam, critic_adam, temperature_adam = adams
    size = noise.shape[2]
    numbers = np.arange(len(batch.rewards))
    entropy = 0.0
    for number in range(len(releases)):
        temperature = rules.temperature
        if rules.learn_temperature:
            temperature = math.exp(min(temperature_adam.weights[0], LARGEST_EXPONENT))
        own = numbers[number * size : (number + 1) * size]

        critic_adam.gradient.fill(0)
        for first in range(0, size, CHUNK):
            rows = own[first : first + CHUNK]
            targets = fit[1, first:]
            _draw(actor, batch.next_inputs, rows, noise[number, TARGET_NOISE, first:], draws)
            _targets(target_critics, batch, rows, draws, temperature, targets)
            for index in range(1, -1, -1):  # The fit is the first critic's.
                _add_critic_gradient(critics[index], batch, rows, targets, size, fit[0, first:])
        adam_step(critic_adam, rules.rate, BETA1)

        actor_adam.gradient.fill(0)
        entropy = 0.0
        for first in range(0, size, CHUNK):
            rows = own[first : first + CHUNK]
            _draw(actor, batch.inputs, rows, noise[number, ACTOR_NOISE, first:], draws)
            _add_actor_gradient(actor, critics, batch.inputs, rows, draws, temperature, size)
            for row in range(len(rows)):
                entropy -= draws.log_probs[row] / size
        rate = rules.rate * releases[number]
        adam_step(actor_adam, rate, BETA1)

        if rules.learn_temperature:
            temperature_adam.gradient[0] = entropy - rules.target_entropy
            adam_step(temperature_adam, rate, BETA1)
        move_towards(averaged[0], averaged[1], rules.tau)
    return entropy


@subroutine
def _draw(
    actor: Network, inputs: np.ndarray, rows: np.ndarray, noise: np.ndarray, draws: Draws
) -> None:
    """Run the actor on these rows of inputs, and draw a = tanh(μ + σε) with its log π(a | s)."""
    gather(inputs, rows, actor.inputs)
    call(actor.forward, len(rows))
    size = noise.shape[1]
    draws.log_probs.fill(0)
    for unit in range(size):
        means = line(actor.outputs, unit)
        deviations = line(actor.outputs, size + unit)
        for row in range(len(rows)):
            drawn = squashed_number(means[row], deviations[row], line(noise, row)[unit])
            line(draws.actions, unit)[row], log_prob, line(draws.spreads, unit)[row] = drawn
            draws.log_probs[row] += log_prob


@subroutine
def _value_draws(critic: Network, inputs: np.ndarray, rows: np.ndarray, draws: Draws) -> None:
    """Run a critic on these rows of inputs, with the drawn actions."""
    gather(inputs, rows, critic.inputs)
    for unit in range(len(draws.actions)):
        drawn = line(draws.actions, unit)
        given = line(critic.inputs, inputs.shape[1] + unit)
        for row in range(len(rows)):
            given[row] = drawn[row]
    call(critic.forward, len(rows))


@subroutine
def _targets(
    critics: tuple[Network, Network],
    batch: Rows,
    rows: np.ndarray,
    draws: Draws,
    temperature: float,
    targets: np.ndarray,
) -> None:
    """Compute y = R + α H + γⁿ (min Q'(s', a') - α log π(a' | s'))."""
    for critic in critics:
        _value_draws(critic, batch.next_inputs, rows, draws)
    first = line(critics[0].outputs, 0)
    second = line(critics[1].outputs, 0)
    for row in range(len(rows)):
        at = rows[row]
        soft_value = np.minimum(first[row], second[row]) - temperature * draws.log_probs[row]
        bonus = temperature * batch.entropies[at]
        targets[row] = batch.rewards[at] + bonus + batch.discounts[at] * soft_value


@subroutine
def _add_critic_gradient(
    critic: Network,
    batch: Rows,
    rows: np.ndarray,
    targets: np.ndarray,
    size: int,
    values: np.ndarray,
) -> None:
    """Add these rows' part of the gradient of ½ (Q(s, a) - y)², and give their `values`."""
    gather(batch.inputs, rows, critic.inputs)
    gather(batch.actions, rows, critic.inputs[batch.inputs.shape[1] :])
    call(critic.forward, len(rows))
    outputs = line(critic.outputs, 0)
    deltas = line(critic.output_deltas, 0)
    share = 1 / size
    for row in range(len(rows)):
        values[row] = outputs[row]
        deltas[row] = (outputs[row] - targets[row]) * batch.weights[rows[row]] * share
    call(critic.backward, len(rows))
    call(critic.add_gradient, len(rows))


@subroutine
def _add_actor_gradient(
    actor: Network,
    critics: tuple[Network, Network],
    inputs: np.ndarray,
    rows: np.ndarray,
    draws: Draws,
    temperature: float,
    size: int,
) -> None:
    """Add these rows' part of the gradient of α log π(a | s) - min Q(s, a)."""
    actions = len(draws.actions)
    for critic in critics:
        _value_draws(critic, inputs, rows, draws)
    first, second = critics
    for row in range(len(rows)):
        lower = line(first.outputs, 0)[row] <= line(second.outputs, 0)[row]
        line(first.output_deltas, 0)[row] = lower
        line(second.output_deltas, 0)[row] = not lower
    for critic in critics:
        call(critic.backward_to_inputs, len(rows))

    share = 1 / size
    for unit in range(actions):
        given = inputs.shape[1] + unit
        for row in range(len(rows)):
            action = line(draws.actions, unit)[row]
            gain = line(first.input_deltas, given)[row] + line(second.input_deltas, given)[row]
            # With a = tanh(u), log π rises by 2a with u, and falls by 1 with log σ.
            of_u = 2 * temperature * action - gain * (1 - action * action)
            of_log_std = of_u * line(draws.spreads, unit)[row] - temperature
            raw = line(actor.outputs, actions + unit)[row] + np.float32(LOG_STD_START)
            unclipped = (raw >= LOG_STD_MIN) & (raw <= LOG_STD_MAX)
            line(actor.output_deltas, unit)[row] = share * of_u
            line(actor.output_deltas, actions + unit)[row] = share * of_log_std * unclipped
    call(actor.backward, len(rows))
    call(actor.add_gradient, len(rows))
