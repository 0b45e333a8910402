"""Running statistics of observations, which are gathered per task and merged in task order.

No constant here has a unit, so a change of a feature's units or origin changes no normalised input.
A feature that has not been seen to vary is given to the network as 0, and so is every feature
before there are any statistics.

There is one rule for outliers. Sort a task's values of a feature by their distance from the median.
If one is `GAP` times further out than the one before it, and at most `RARE` of them lie that far
out, those are left out of the statistics.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np

from rlbench.kernels.calls import Doubles2, Ints, Ints2
from rlbench.kernels.jit import inline, kernel
from rlbench.system import notices

CLIP = 5.0  # Normalised inputs lie within this distance of 0.
GAP = 100.0
RARE = 0.2
REACH = 10.0  # Values within this many deviations are summed at once. The others are strays.
STRAYS_KEPT = 1024  # for each feature, as a uniform sample of a task's strays
ROUNDING = 1e-14  # A deviation below this share of the mean is a float64's rounding.
ALARMING = 1e4  # An outlier that is this far out, in its own units, gets a warning.
WIDE = 8  # From this many features on, a kernel is faster along rows than along columns.

Scaling = dict[str, np.ndarray]  # a policy's `input_mean` and `input_scale`, or nothing
SHIFT, SQUARE, DISTANCE = range(3)  # what a lane sums of each feature


class Moments(NamedTuple):
    """The size, mean and variance of a sample of vectors."""

    samples: float
    mean: np.ndarray
    variance: np.ndarray
    distance: np.ndarray | float = np.inf  # a bound on the mean distance from the mean

    @classmethod
    def empty(cls, size: int) -> Self:
        """Return the moments of no sample."""
        return cls(0.0, np.zeros(size), np.ones(size))

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        """Return the moments of all these rows, outliers included."""
        return cls(len(rows), rows.mean(axis=0, dtype=float), rows.var(axis=0, dtype=float))

    def merged(self, other: "Moments") -> "Moments":
        """Return the moments of the union of two samples, by Chan's formula."""
        if not other.samples:
            return self
        samples = self.samples + other.samples
        share = other.samples / samples
        shift = other.mean - self.mean
        within = (1 - share) * self.variance + share * other.variance
        between = share * (1 - share) * shift**2
        own_distance = self._distance_from(share * shift)
        other_distance = other._distance_from((1 - share) * shift)
        distance = (1 - share) * own_distance + share * other_distance
        return Moments(samples, self.mean + share * shift, within + between, distance)

    def deviation(self) -> np.ndarray:
        """Return each feature's unit: its standard deviation, or more if it is sparse.

        The rare values of a sparse feature lie so many standard deviations out that all would be
        clipped alike. The variance over the mean distance is about half their size, however rare
        they are, so two thirds of it bring them to about 3.
        """
        standard = np.sqrt(self.variance)
        varies = (standard > ROUNDING * abs(self.mean)) & (self.samples > 0)
        sparse = 2 / 3 * self.variance * inverse(self._distance_from(0.0))
        return np.where(varies, np.maximum(standard, sparse), 0.0)

    def arrays(self) -> Scaling:
        """Return the statistics as a policy stores them."""
        return {"input_mean": self.mean.copy(), "input_scale": inverse(self.deviation())}

    def _distance_from(self, offset: np.ndarray | float) -> np.ndarray:
        """Estimate the mean distance from a point that lies this far from the mean."""
        own: np.ndarray = np.minimum(self.distance, np.sqrt(self.variance))
        return np.maximum(own, np.abs(offset))


class Strays(NamedTuple):
    """The values that lay out of reach: how many, and a uniform sample of each feature's."""

    values: Doubles2
    lanes: Annotated[np.ndarray, np.int32, 2]  # of each of those values
    counts: Ints  # of each feature
    counts_by_lane: Ints2

    @classmethod
    def empty(cls, lanes: int, features: int) -> Self:
        """Return the record of no strays."""
        return cls(
            values=np.empty((features, STRAYS_KEPT)),
            lanes=np.empty((features, STRAYS_KEPT), np.int32),
            counts=np.zeros(features, np.int64),
            counts_by_lane=np.zeros((lanes, features), np.int64),
        )


class Normaliser:
    """Gathers a task's statistics by lane, so that invalid lanes can be left out."""

    def __init__(self, mean: np.ndarray, scale: np.ndarray, lanes: int) -> None:
        """Take the statistics so far, which say what values are to be expected."""
        self.mean = mean
        self._deviation = inverse(scale)
        self.reach = REACH * self._deviation
        self.sums = np.zeros((lanes, 3, len(mean)))  # of the values within reach of the centre
        self.strays = Strays.empty(lanes, len(mean))
        self._centre: np.ndarray | None = None

    def centre(self, first: np.ndarray) -> np.ndarray:
        """Return what values are measured from: the mean, or with no deviation the first value."""
        if self._centre is None:
            finite = np.where(np.isfinite(first), first, 0).astype(float)
            self._centre = np.where(self._deviation > 0, self.mean, finite)
        return self._centre

    def gather(self, inputs: np.ndarray, lanes: np.ndarray) -> None:
        """Add a row to the statistics of each of these lanes."""
        centre = self.centre(inputs[0])
        if not _sum_near(inputs, lanes, centre, self.reach, self.sums):
            _keep_strays(inputs, lanes, centre, self.reach, self.strays)

    def seen(self, lengths: np.ndarray, valid: np.ndarray) -> Moments:
        """Return the moments of the valid lanes, which had these many rows, without outliers."""
        samples = float(lengths[valid].sum())
        if self._centre is None or not samples:
            return Moments.empty(len(self.mean))
        # Unlike a mask and a sum along the first axis, these take no time for each lane.
        counts = np.einsum("l,lf->f", valid, self.strays.counts_by_lane)
        sums = np.einsum("lkf->kf", self.sums if valid.all() else self.sums[valid])
        near = samples - counts
        shift, square, distance = sums / np.maximum(near, 1)
        mean = self._centre + shift
        variance = np.maximum(square - shift**2, 0)
        for i in np.flatnonzero(counts):
            kept = slice(self.strays.counts[i])
            strays = self.strays.values[i, kept][valid[self.strays.lanes[i, kept]]]
            if len(strays):
                summed = Moments(near[i], mean[i], variance[i], distance[i])
                whole = _with_strays(summed, strays, counts[i], self._deviation[i])
                _, mean[i], variance[i], distance[i] = whole
        return Moments(samples, mean, variance, distance)

    def moments_of(self, rows: np.ndarray) -> Moments:
        """Return the moments of rows that are all at hand. This must be the first use."""
        if len(rows):
            self.gather(rows, np.zeros(len(rows), np.int64))
        return self.seen(np.array([len(rows)]), np.array([True]))


def inverse(values: np.ndarray) -> np.ndarray:
    """Return 1 / x, and 0 where x is 0."""
    result: np.ndarray = np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values > 0)
    return result


def _with_strays(near: Moments, strays: np.ndarray, count: float, deviation: float) -> Moments:
    """Join one feature's summed values, and a sample of its `count` strays, but for outliers."""
    values = np.r_[near.mean, strays]
    weights = np.r_[near.samples, np.full(len(strays), count / len(strays))]
    if not near.samples:  # The centre is then no value of a valid lane.
        values[0] = values[1]
    weights[_outliers(values, weights, deviation)] = 0
    shares = weights / weights.sum()
    likeliest = values[shares.argmax()]  # Sums around it leave a constant exactly as it is.
    mean = likeliest + shares @ (values - likeliest)
    distances = abs(values - mean)
    variance = shares @ distances**2 + shares[0] * near.variance
    distances[0] = max(distances[0], near.distance)
    return Moments(weights.sum(), mean, variance, shares @ distances)


def _outliers(values: np.ndarray, weights: np.ndarray, deviation: float) -> np.ndarray:
    """Return the indices of the outliers, by the rule at the top of this module.

    No distance counts as less than the `deviation` so far. If there is none yet, values at the
    median do not count at all, so the moves of a sparse feature are only held against each other.
    """
    by_value = values.argsort()
    below = weights[by_value].cumsum()
    median = values[by_value[below.searchsorted(below[-1] / 2)]]
    distances = np.maximum(abs(values - median), deviation)
    order = distances.argsort()
    order = order[distances[order] > 0]
    beyond = weights[order].sum() - weights[order].cumsum()
    gaps = distances[order[1:]] > GAP * distances[order[:-1]]
    cuts = np.flatnonzero(gaps & (beyond[:-1] <= RARE * weights[order].sum()))
    if not len(cuts):
        return cuts
    if distances.max() > ALARMING:
        notices.post(
            "A few observations lay hundreds of times further out than all the rest. They were "
            "clipped, and kept out of the normaliser's statistics. Look for a blow-up in the "
            "environment."
        )
    return order[cuts[0] + 1 :]


@kernel
def normalise(inputs: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return (x - mean) * scale, clipped. Only that result is rounded to float32."""
    outputs = np.empty(inputs.shape, np.float32)
    limit = np.float32(CLIP)
    if len(mean) >= WIDE:
        for row in range(len(inputs)):
            for i in range(len(mean)):
                value = np.float32((inputs[row, i] - mean[i]) * scale[i])
                outputs[row, i] = min(max(value, -limit), limit)
        return outputs
    for i in range(len(mean)):
        centre = mean[i]
        factor = scale[i]
        for row in range(len(inputs)):
            outputs[row, i] = (inputs[row, i] - centre) * factor
    flat = outputs.reshape(-1)
    for i in range(len(flat)):
        flat[i] = min(max(flat[i], -limit), limit)
    return outputs


@kernel
def _sum_near(
    inputs: np.ndarray, lanes: np.ndarray, centre: np.ndarray, reach: np.ndarray, sums: np.ndarray
) -> bool:
    """Add the values within reach to their lanes' sums, and return whether that was all of them."""
    all_near = True
    if len(centre) >= WIDE:
        for row in range(len(lanes)):
            lane = np.uint64(lanes[row])  # An unsigned index needs no test for negatives.
            for i in range(len(centre)):
                all_near &= _add(inputs[row, i] - centre[i], reach[i], sums, lane, i)
    else:
        for i in range(len(centre)):
            origin = centre[i]
            limit = reach[i]
            for row in range(len(lanes)):
                all_near &= _add(inputs[row, i] - origin, limit, sums, np.uint64(lanes[row]), i)
    return all_near


@inline
def _add(shift: float, reach: float, sums: np.ndarray, lane: np.uint64, feature: int) -> bool:
    near = abs(shift) <= reach
    shift = shift if near else 0.0
    sums[lane, SHIFT, feature] += shift
    sums[lane, SQUARE, feature] += shift * shift
    sums[lane, DISTANCE, feature] += abs(shift)
    return near


@inline
def keep_stray(strays: Strays, lane: int, feature: int, value: float) -> None:
    """Count a value that is out of reach, and perhaps keep it in the reservoir sample."""
    slot = strays.counts[feature]
    strays.counts[feature] += 1
    strays.counts_by_lane[lane, feature] += 1
    if slot >= STRAYS_KEPT:  # A hash of the count stands in for a random number.
        scrambled = np.uint64(slot) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(16)
        slot = np.int64(scrambled) % (slot + 1)
    if slot < STRAYS_KEPT:
        strays.values[feature, slot] = value
        strays.lanes[feature, slot] = lane


@kernel
def _keep_strays(
    inputs: np.ndarray, lanes: np.ndarray, centre: np.ndarray, reach: np.ndarray, strays: Strays
) -> None:
    for row in range(len(lanes)):
        for i in range(len(centre)):
            if not abs(inputs[row, i] - centre[i]) <= reach[i]:
                keep_stray(strays, lanes[row], i, inputs[row, i])
