"""PPO's updates as kernels: the gradient of `PPO.loss`, and a loop over minibatches with Adam."""

import math
from typing import NamedTuple

import numpy as np

from rlbench.kernels.backprop import CHUNK, Network, gather
from rlbench.kernels.calls import call
from rlbench.kernels.jit import kernel
from rlbench.kernels.matrix import line, pointer
from rlbench.kernels.optimisers import BETA1, AdamArrays, adam_step, clip_gradient
from rlbench.kernels.records import subroutine
from rlbench.policies.distributions import FORBIDDEN, LOG_ROOT_TAU

GAUSSIAN, CATEGORICALS, BERNOULLIS = range(3)
LOGGED = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")
POLICY_LOSS, VALUE_LOSS, ENTROPY, KL, CLIP_FRACTION = range(len(LOGGED))


class Steps(NamedTuple):
    """The columns of a `Minibatch` beside its inputs, for any number of steps."""

    actions: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray
    allowed: np.ndarray  # without columns if there are no masks


class Objective(NamedTuple):
    """What the loss needs beside the networks and the steps."""

    distribution: int
    edges: np.ndarray  # between the outputs of one categorical choice and the next
    log_std: np.ndarray
    log_std_gradient: np.ndarray
    clip: float
    value_weight: float
    entropy_weight: float
    scratch: np.ndarray  # a line for each output's slope of the entropy, and one for the rows
    sums: np.ndarray  # of each number that is `LOGGED`, over minibatches


class Descent(NamedTuple):
    """How a gradient becomes a step of the weights."""

    gradient: np.ndarray  # of all networks, which is clipped as a whole
    actor_adam: AdamArrays
    critic_adam: AdamArrays
    actor_rate: float
    critic_rate: float
    max_norm: float


@kernel
def critic_values(critic: Network, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the critic's value of these rows of inputs."""
    values = np.empty(len(rows), np.float32)
    outputs = line(critic.outputs, 0)
    for first in range(0, len(rows), CHUNK):
        chunk = rows[first : first + CHUNK]
        gather(inputs, chunk, critic.inputs)
        call(critic.forward, len(chunk))
        found = pointer(values, first)
        for row in range(len(chunk)):
            found[row] = outputs[row]
    return values


@kernel
def descend(
    actor: Network,
    critic: Network,
    objective: Objective,
    descent: Descent,
    inputs: np.ndarray,
    input_rows: np.ndarray,
    steps: Steps,
    step_rows: np.ndarray,
    edges: np.ndarray,
) -> float:
    """Take a step of Adam for the rows between each two edges.

    Return the length of the last gradient before it was clipped.
    """
    norm = 0.0
    for minibatch in range(len(edges) - 1):
        start = edges[minibatch]
        end = edges[minibatch + 1]
        share = 1 / (end - start)
        descent.gradient.fill(0)
        for first in range(start, end, CHUNK):
            rows = min(end - first, CHUNK)
            seen = input_rows[first : first + rows]
            chosen = step_rows[first : first + rows]

            gather(inputs, seen, actor.inputs)
            call(actor.forward, rows)
            policy_deltas(actor, objective, steps, chosen, share)
            call(actor.backward, rows)
            call(actor.add_gradient, rows)

            gather(inputs, seen, critic.inputs)
            call(critic.forward, rows)
            value_deltas(critic, objective, steps, chosen, share)
            call(critic.backward, rows)
            call(critic.add_gradient, rows)
        norm = clip_gradient(descent.gradient, descent.max_norm)
        adam_step(descent.actor_adam, descent.actor_rate, BETA1)
        adam_step(descent.critic_adam, descent.critic_rate, BETA1)
    return norm


@kernel
def both_deltas(actor: Network, critic: Network, objective: Objective, steps: Steps) -> None:
    """Set the deltas of both networks' outputs, for a forward pass over one whole minibatch."""
    chosen = np.arange(len(steps.returns))
    policy_deltas(actor, objective, steps, chosen, 1 / len(chosen))
    value_deltas(critic, objective, steps, chosen, 1 / len(chosen))


@subroutine
def value_deltas(
    critic: Network, objective: Objective, steps: Steps, chosen: np.ndarray, share: float
) -> None:
    """Set the deltas of the critic's values. Each step has this share in the minibatch's mean."""
    values = line(critic.outputs, 0)
    deltas = line(critic.output_deltas, 0)
    returns = pointer(steps.returns, 0)
    squares = 0.0
    for row in range(len(chosen)):
        error = values[row] - returns[chosen[row]]
        squares += error * error
        deltas[row] = 2 * objective.value_weight * share * error
    objective.sums[VALUE_LOSS] += share * squares


@subroutine
def policy_deltas(
    actor: Network, objective: Objective, steps: Steps, chosen: np.ndarray, share: float
) -> None:
    """Set the deltas of the actor's outputs, and add to the log deviations' gradient.

    Each distribution adds up its log-probabilities and the entropy. It leaves the slopes of the
    former in the deltas, and those of the latter in the scratch lines.
    """
    rows = len(chosen)
    outputs = actor.outputs
    deltas = actor.output_deltas
    scratch = objective.scratch
    for unit in range(steps.allowed.shape[1]):
        for row in range(rows):
            if not steps.allowed[chosen[row], unit]:
                line(outputs, unit)[row] = FORBIDDEN

    scratch.fill(0)
    if objective.distribution == GAUSSIAN:
        entropy = _gaussian(outputs, steps.actions, chosen, deltas, scratch, objective.log_std)
    elif objective.distribution == CATEGORICALS:
        entropy = _categoricals(outputs, steps.actions, chosen, deltas, scratch, objective.edges)
    else:
        entropy = _bernoullis(outputs, steps.actions, chosen, deltas, scratch)
    objective.sums[ENTROPY] += share * entropy
    _surrogate(objective, steps, chosen, share)

    of_log_probs = line(scratch, len(outputs))
    of_entropy = np.float32(-objective.entropy_weight * share)
    for unit in range(len(outputs)):
        slopes = line(deltas, unit)
        if objective.distribution == GAUSSIAN:  # A slope is z / σ, and that in log σ is z² - 1.
            variance = np.exp(2 * objective.log_std[unit])
            total = rows * of_entropy
            for row in range(rows):
                total += of_log_probs[row] * (slopes[row] * slopes[row] * variance - 1)
            objective.log_std_gradient[unit] += total
        entropy_slopes = line(scratch, unit)
        for row in range(rows):
            slopes[row] = of_log_probs[row] * slopes[row] + of_entropy * entropy_slopes[row]
    for unit in range(steps.allowed.shape[1]):
        for row in range(rows):
            if not steps.allowed[chosen[row], unit]:
                line(deltas, unit)[row] = 0


@subroutine
def _surrogate(objective: Objective, steps: Steps, chosen: np.ndarray, share: float) -> None:
    """Replace the log-probabilities in the last scratch line with the loss's gradient in them."""
    log_probs = line(objective.scratch, len(objective.scratch) - 1)
    old_log_probs = pointer(steps.log_probs, 0)
    advantages = pointer(steps.advantages, 0)
    clip = objective.clip
    gain = kl = beyond = 0.0
    for row in range(len(chosen)):
        log_ratio = log_probs[row] - old_log_probs[chosen[row]]
        ratio = np.float64(np.exp(log_ratio))
        unclipped = ratio * advantages[chosen[row]]
        clipped = min(max(ratio, 1 - clip), 1 + clip) * advantages[chosen[row]]
        log_probs[row] = 0.0 if clipped < unclipped else -unclipped * share
        gain += clipped if clipped < unclipped else unclipped
        kl += ratio - 1 - log_ratio
        beyond += abs(ratio - 1) > clip
    objective.sums[POLICY_LOSS] -= share * gain
    objective.sums[KL] += share * kl
    objective.sums[CLIP_FRACTION] += share * beyond


@subroutine
def _gaussian(
    outputs: np.ndarray,
    actions: np.ndarray,
    chosen: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
    log_std: np.ndarray,
) -> float:
    log_probs = line(scratch, len(outputs))
    entropy = 0.0
    for unit in range(len(outputs)):
        precision = np.exp(-log_std[unit])
        constant = log_std[unit] + LOG_ROOT_TAU
        entropy += constant + 0.5
        for row in range(len(chosen)):
            z = (line(actions, chosen[row])[unit] - line(outputs, unit)[row]) * precision
            log_probs[row] -= z * z / 2 + constant
            line(slopes, unit)[row] = z * precision
    return entropy * len(chosen)


@subroutine
def _categoricals(
    outputs: np.ndarray,
    actions: np.ndarray,
    chosen: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
    edges: np.ndarray,
) -> float:
    log_probs = line(scratch, len(outputs))
    entropies = 0.0
    for choice in range(len(edges) - 1):
        options = range(edges[choice], edges[choice + 1])
        for row in range(len(chosen)):
            largest = np.float32(-math.inf)
            for unit in options:
                largest = max(line(outputs, unit)[row], largest)
            total = mean_logit = np.float32(0)
            for unit in options:
                logit = line(outputs, unit)[row] - largest
                weight = line(slopes, unit)[row] = np.exp(logit)
                total += weight
                mean_logit += weight * logit
            mean_logit /= total
            log_total = np.log(total)
            entropies += log_total - mean_logit

            drawn = line(actions, chosen[row])
            for unit in options:
                logit = line(outputs, unit)[row] - largest
                mass = line(slopes, unit)[row] / total
                log_probs[row] += drawn[unit] * (logit - log_total)
                line(slopes, unit)[row] = drawn[unit] - mass
                line(scratch, unit)[row] = mass * (mean_logit - logit)
    return entropies


@subroutine
def _bernoullis(
    outputs: np.ndarray,
    actions: np.ndarray,
    chosen: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
) -> float:
    log_probs = line(scratch, len(outputs))
    entropies = 0.0
    for unit in range(len(outputs)):
        for row in range(len(chosen)):
            odds = line(outputs, unit)[row]
            drawn = line(actions, chosen[row])[unit]
            log_total = max(odds, np.float32(0)) + np.log1p(np.exp(-abs(odds)))
            mass = np.exp(odds - log_total)
            entropies += log_total - mass * odds
            log_probs[row] += drawn * odds - log_total
            line(slopes, unit)[row] = drawn - mass
            line(scratch, unit)[row] = odds * mass * (mass - 1)
    return entropies
