"""Known ways for a run to fail, recognised from its metrics and put in plain words.

A healthy run dips, overestimates and stalls for a while. So each check asks for evidence that
lasts through the run's end, and a run that is too short to tell gets no diagnosis.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlbench.loggers.progress import count
from rlbench.runs.folder import RunFolder
from rlbench.runs.history import ROUNDING, History, Level
from rlbench.system.plain import flatten

MIN_ITERATIONS = 15
MIN_ITERATIONS_WITHOUT_REWARD = 5
MIN_VALIDATIONS = 3
MIN_MEASUREMENTS = 3  # of the critic's values
WARMUPS = 4  # A learner from replay is judged after so many times its warm-up.

CLEARLY = 3.0  # standard errors, by which two returns must differ
PERHAPS = 2.0  # standard errors, from which a run gets the benefit of the doubt
VALUE_GAP = 0.5  # of the size of the returns, their spread, or their recent change
SURVEYED_STEPS = 10_000  # A learner from replay compares values and returns on so many last steps.
LOST_SHARE = 0.75  # of the gain up to the best validation
NO_ENTROPY = 0.02  # nats, for discrete actions
NO_DIFFERENTIAL_ENTROPY = -2.5  # nats for each continuous action: a normal with a deviation of 0.02
SATURATED = 0.95  # of the actions
MOSTLY_NOISE = 0.75  # of the variance in fitness


class Diagnosis(NamedTuple):
    """One way in which a run has failed."""

    title: str
    evidence: str
    advice: str
    metrics: tuple[str, ...]  # that show it

    def __str__(self) -> str:
        return f"{self.title}. {self.evidence} {self.advice}"


def lines(record: dict[str, Any]) -> list[str]:
    """Return a line on each diagnosis that a run has recorded at its end."""
    return [f"Diagnosis: {Diagnosis(**found)}" for found in record.get("diagnoses", [])]


def diagnose_folder(folder: RunFolder) -> list[Diagnosis]:
    """Return the known failures that a stored run shows."""
    config = dict(flatten(folder.config()))
    return diagnose(History(folder.readable_rows(), folder.record(), config, folder.policy_file))


@np.errstate(all="ignore")  # The numbers of a run that diverged can overflow.
def diagnose(run: History) -> list[Diagnosis]:
    """Return the known failures that a run shows so far. A cause stands in for "No gain"."""
    warmup = run.config.get("algo.warmup_steps") or 0
    if run.iterations < MIN_ITERATIONS_WITHOUT_REWARD or run.steps <= warmup:
        return []
    if nothing_to_learn_from := _no_reward(run):
        return [nothing_to_learn_from]
    if run.iterations < MIN_ITERATIONS or run.steps < WARMUPS * warmup:
        return []
    if len(archive := run["train/qd_score"].values) and archive[-1] > archive[0]:
        return []  # MAP-Elites gains by filling its archive, whatever its best policy scores.
    if misled := _misled(run):
        return [misled]
    stall, fall = _no_gain(run), _fall(run)
    causes = [_no_entropy(run, stall or fall), _saturation(run, stall), _noise(run, stall)]
    found = [_values(run), *causes, fall, None if any(causes) else stall]
    return [diagnosis for diagnosis in found if diagnosis]


def _no_reward(run: History) -> Diagnosis | None:
    names = ("train/return_min", "train/return_max", "eval/return_mean")
    lows, highs, validations = (run[name] for name in names)
    whole = run.full_length_from
    returns = np.concatenate([lows.since(whole), highs.since(whole), validations.values])
    if not len(returns):  # So far it has played short episodes only.
        returns = highs.since(run.present_length_from)
    if not len(returns) or np.ptp(returns) > ROUNDING * abs(returns[0]):
        return None
    if not _alike(lows.values, highs.values):  # Short episodes told the candidates apart.
        return None
    ended_none = not len(highs.values)
    may_be_solved = run.config.get("model.init_from") or run["train/success_rate"].values.any()
    if may_be_solved or (ended_none and returns[0]):
        return None
    return Diagnosis(
        "No reward seen",
        f"Every episode in {count(run.steps)} steps returned {_number(returns[0])}, so nothing "
        "tells a better policy from a worse one.",
        f"Try {_more_exploration(run)}, or reward progress towards the goal, in the environment or "
        "by one of env.wrappers.",
        names,
    )


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=ROUNDING, atol=0)


def _misled(run: History) -> Diagnosis | None:
    """Noise only stalls a search. One that stays below its start is climbing the wrong fitness.

    A gradient learner is not judged so, since a healthy one may get worse before it gets better.
    """
    untrained = None if run.config.get("model.init_from") else run.untrained
    if not (run.shaping and untrained and "train/fitness_max" in run.series):
        return None
    best = max(run.validations, default=untrained)
    if len(run.validations) < MIN_VALIDATIONS or not untrained.exceeds(best, CLEARLY):
        return None
    return Diagnosis(
        "Misled by shaping",
        f"The best validation is {_number(best.mean)}, against {_number(untrained.mean)} with no "
        f"training. Only training has {' and '.join(run.shaping)}, so what pays there may do harm "
        "in the real task.",
        "Try milder shaping, or none.",
        ("eval/return_mean", "train/return_mean"),
    )


def _no_gain(run: History) -> Diagnosis | None:
    """Validation plays whole episodes, so it may lag while training plays only their beginning."""
    if len(run.validations) < MIN_VALIDATIONS or run.steps < run.full_length_from:
        return None
    untrained, early = run.untrained, run.early_training()
    start = "the policy of model.init_from" if run.config.get("model.init_from") else "no training"
    generations = run["train/fitness_max"].steps
    if untrained is None and len(generations) and "pbt/best" not in run.series:
        # NEAT has no policy before its first generation, whose candidates are untrained.
        untrained, early = run.validations[0], run.training(0, generations[0])
        start = "its first validated policy"
    late = run.training(run.end_begins, run.steps)
    if early and late and late.exceeds(early, PERHAPS):
        return None
    best = max(run.validations)
    if untrained is None or best.exceeds(untrained, CLEARLY):
        return None
    last = _mean(run.last_validations(1))
    if last.exceeds(untrained, PERHAPS):
        return None
    return Diagnosis(
        "No gain over the untrained policy",
        f"After {count(run.steps)} steps, validation is at {_number(last.mean)}, against "
        f"{_number(untrained.mean)} with {start}. Its best was {_number(best.mean)}.",
        f"Try {_key(run, _STEP_SIZES, 'a much lower or higher')}, or a larger budget. Check that "
        "the observation shows what the reward depends on.",
        ("eval/return_mean", "train/return_mean"),
    )


def _fall(run: History) -> Diagnosis | None:
    if len(run.validations) <= MIN_VALIDATIONS:
        return None
    best, ending = max(run.validations), run.last_validations(MIN_VALIDATIONS)
    start = run.untrained or run.validations[0]
    if run.config.get("model.init_from"):  # It may lose what it was given, without any gain.
        best, start = max(best, start), min(run.validations)
    highest = max(ending)
    has_lost = best.mean - highest.mean > LOST_SHARE * (best.mean - start.mean)
    if not (has_lost and best.exceeds(start, CLEARLY) and best.exceeds(highest, CLEARLY)):
        return None
    return Diagnosis(
        "A fall from the best validation",
        f"Validation reached {_number(best.mean)}, and the last {len(ending)} average "
        f"{_number(_mean(ending).mean)}. The saved policy is the best that training validated.",
        f"Try {_key(run, _STEP_SIZES, 'a lower')}.",
        ("eval/return_mean",),
    )


def _values(run: History) -> Diagnosis | None:
    names = ("train/predicted_return", "train/realised_return")
    predicted, realised = (run.at_the_end(name) for name in names)
    returns = run.at_the_end("train/return_mean")
    # A learner from replay repeats its last measurement until it makes another.
    measurements = len(set(run[names[0]].values.tolist()))
    if measurements < MIN_MEASUREMENTS or math.isnan(predicted + realised + returns):
        return None
    # The realised return may be near 0, and takes the critic's word for what follows a cut.
    size = np.clip(abs(realised), abs(returns) / 4, abs(returns))
    spread = run.at_the_end("train/return_max") - run.at_the_end("train/return_min")
    # A critic may lag behind its policy by as much as the returns have lately changed.
    lately = run["train/return_mean"].since(min(run.steps / 2, run.steps - SURVEYED_STEPS))
    if abs(predicted - realised) <= VALUE_GAP * max(size, spread, np.ptp(lately)):
        return None
    advice = f"Try {_key(run, _STEP_SIZES, 'a lower')}"
    if run.config.get("algo.scale_rewards") is False:
        advice = "Try algo.scale_rewards=true"
    if "algo.n_step" in run.config:
        advice += f", or {_key(run, ('algo.n_step',), 'a higher')}"
    return Diagnosis(
        "Values far from returns",
        f"The critic values recent steps at {_number(predicted)}, and the discounted return that "
        f"followed them is {_number(realised)}. Whole episodes return {_number(returns)}.",
        f"{advice}, or {_key(run, ('algo.gamma',), 'a lower')}.",
        names,
    )


def _no_entropy(run: History, setback: Diagnosis | None) -> Diagnosis | None:
    """A policy that has solved its task needs no entropy, so there must be a sign of harm too."""
    entropy = run.at_the_end("train/entropy")
    if not entropy < NO_ENTROPY or (size := run.continuous_actions) is None:
        return None
    floor = size * NO_DIFFERENTIAL_ENTROPY if size else NO_ENTROPY
    steps, values = run["train/entropy"]
    if entropy >= floor:
        return None
    gone_at = float(steps[values < floor][0])
    cost = setback.evidence if setback else _stuck_since(run, gone_at)
    if not cost:
        return None
    return Diagnosis(
        "Entropy gone",
        f"The policy stopped exploring after {count(gone_at)} steps, and its entropy is "
        f"{_number(entropy)}. {cost}",
        f"Try {_more_exploration(run)}, or {_key(run, _STEP_SIZES, 'a lower')}.",
        ("train/entropy", "eval/return_mean"),
    )


def _stuck_since(run: History, steps: float) -> str:
    """Say so if the run has stood still from then on, below what earlier episodes returned."""
    since = run.training(steps, (steps + run.end_begins) / 2)
    late = run.training(run.end_begins, run.steps)
    lows, highs = (run[f"train/return_{end}"].since(run.end_begins) for end in ("min", "max"))
    if not (since and late and len(highs)) or late.exceeds(since, CLEARLY):
        return ""
    record = run["train/return_max"].values.max()
    if record - highs.max() <= max(highs.max() - lows.min(), ROUNDING * abs(record)) / 2:
        return ""
    return f"Its returns stay at {_number(late.mean)}, though an episode reached {_number(record)}."


def _saturation(run: History, stall: Diagnosis | None) -> Diagnosis | None:
    share = run.at_the_end("train/saturated_actions")
    if not (stall and share > SATURATED):
        return None
    advice = f"Try {_key(run, _STEP_SIZES, 'a lower')}"
    if "algo.saturation_cost" in run.config:
        advice += f", or {_key(run, ('algo.saturation_cost',), 'a higher')}"
    return Diagnosis(
        "Actions stuck at their bounds",
        f"{share:.0%} of the actions lie at a bound, where the actor gets no gradient. "
        + stall.evidence,
        f"{advice}.",
        ("train/saturated_actions", "eval/return_mean"),
    )


def _noise(run: History, stall: Diagnosis | None) -> Diagnosis | None:
    """At an optimum too the candidates differ by luck alone, so there must also be no gain."""
    shares = run["train/fitness_noise"].values
    if not (stall and len(shares)) or (share := float(np.median(shares))) < MOSTLY_NOISE:
        return None
    return Diagnosis(
        "A search lost in noise",
        f"{share:.0%} of the spread in fitness is luck, so candidates are ranked nearly at random. "
        + stall.evidence,
        f"Try {_key(run, ('algo.episodes',), 'a higher')}, or {_more_exploration(run)}.",
        ("train/fitness_noise", "eval/return_mean"),
    )


# The keys to try. A run's advice names the first that it has.
_STEP_SIZES = ("algo.learning_rate", "algo.sigma", "algo.genome.weight_mutate_power")
_EXPLORATION = (
    *("algo.target_entropy", "algo.sigma", "algo.genome.weight_mutate_power"),
    *("algo.entropy_weight", "algo.epsilon_steps"),
)


def _more_exploration(run: History) -> str:
    keys: tuple[str, ...] = _EXPLORATION
    if run.config.get("algo.learn_temperature") is False:
        keys = ("algo.temperature",)
    elif run.config.get("algo.actor") is False:  # A team that learns only values has no entropy.
        keys = ("algo.epsilon_steps",)
    return _key(run, keys, "a higher", otherwise="more exploration")


def _key(run: History, keys: tuple[str, ...], change: str, otherwise: str = "") -> str:
    """Return a change to the first of the keys that the run has, with its present value."""
    for key in keys:
        if isinstance(value := run.config.get(key), int | float):
            return f"{change} {key} (it is {value:g})"
    return otherwise or f"{change} the step size"


def _mean(levels: list[Level]) -> Level:
    """Return the mean of validations. They share their seeds, so its error is no smaller."""
    return Level(*np.mean(levels, axis=0).tolist())


def _number(value: float) -> str:
    """Return a number with enough digits to compare it with the others in a sentence."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"
