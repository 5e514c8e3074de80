"""What a fit gives, and intervals that allow for residuals which are alike from one sample to the next."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import stdtrit

from srb.contract.inputs import Array

CONFIDENCE = 0.95
LEAST_WINDOWS = 8
_WINDOW_S, _SHORTEST_WINDOW_S = 2.0, 0.5
_HELD_OUT_ONE_IN = 4
_MOST_BLOCKS = 20


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, margin: float) -> "Estimate":
        return cls(float(value), float(value - margin), float(value + margin))

    @property
    def width(self) -> float:
        return self.high - self.low

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(*(factor * value for value in self))

    def not_negative(self) -> "Estimate":
        return Estimate(*(max(0.0, value) for value in self))


@dataclass(frozen=True)
class Curves:
    """For the plot. The three have a value for each of `times`."""

    unit: str
    times: Array
    commanded: Array | None
    measured: Array
    fitted: Array
    held_out: Array


@dataclass
class Fit:
    """Of one channel. What the recording does not determine is absent from `estimates`."""

    name: str
    source: str
    estimates: dict[str, Estimate] = field(default_factory=dict)
    undetermined: list[str] = field(default_factory=list)
    explained: float | None = None
    """The share of the held-out response's mean square."""
    curves: Curves | None = None


def windows_of(times: Array, stretches: Array) -> Array:
    """Numbers the samples' windows from zero. None spans two stretches."""
    lengths = map(np.ptp, np.split(times, np.flatnonzero(np.diff(stretches)) + 1))
    window_s = np.clip(sum(lengths) / (2 * LEAST_WINDOWS), _SHORTEST_WINDOW_S, _WINDOW_S)
    starts = (np.diff(times // window_s) != 0) | (np.diff(stretches) != 0)
    return np.append(0, np.cumsum(starts))


def is_held_out(windows: Array) -> Array:
    held: Array = windows % _HELD_OUT_ONE_IN == _HELD_OUT_ONE_IN - 2
    return held


def blocks_of(windows: Array) -> Array:
    """Neighbouring windows, joined into blocks whose errors can be taken as independent."""
    numbers = np.unique(windows, return_inverse=True)[1]
    count = numbers[-1] + 1
    blocks: Array = numbers * min(count, _MOST_BLOCKS) // count
    return blocks


def scatter(weights: Array, residuals: Array, blocks: Array) -> Array:
    """For each column of `weights`, the half-width of the interval of its sum with the errors.

    The larger of two estimates. That from the blocks' sums allows for errors that grow with the motion, and
    misses those of a single telling moment; that from the errors' autocovariance does the reverse.
    """
    starts, size = np.flatnonzero(np.diff(blocks, prepend=-1)), len(residuals)
    shares = np.add.reduceat(weights**2, starts) / (np.sum(weights**2, axis=0) + 1e-300)
    # A fit absorbs the error of a block in so far as it leans on that block.
    by_block = np.sum(np.add.reduceat(weights * residuals[:, None], starts) ** 2 / (1.05 - shares), axis=0)
    reach = max(2 * size // len(starts), 1)
    taper = np.minimum(2 - 2 * np.arange(reach)[:, None] / reach, 1.0)
    covariances = _autocorrelation(residuals[:, None], reach) / size * taper
    products = covariances * _autocorrelation(weights, reach)
    pooled = 2 * products.sum(axis=0) - products[0]
    # A sum of covariances over two blocks has far fewer degrees of freedom than there are blocks.
    quantile = stdtrit(max(len(starts) / 3, 2), (1 + CONFIDENCE) / 2)
    halves: Array = quantile * np.sqrt(np.maximum(by_block, pooled))
    return halves


def _autocorrelation(columns: Array, reach: int) -> Array:
    size = next_fast_len(len(columns) + reach)
    sums: Array = irfft(np.abs(rfft(columns, size, axis=0)) ** 2, size, axis=0)[:reach]
    return sums


def margins(slopes: Array, residuals: Array, blocks: Array) -> Array:
    """Half of each parameter's interval. `slopes` is (samples, parameters)."""
    sizes = np.linalg.norm(slopes, axis=0)
    slopes = slopes / (sizes + 1e-30)
    inverse = np.linalg.inv(slopes.T @ slopes + 1e-12 * np.eye(len(sizes)))
    halves = scatter(slopes @ inverse, residuals, blocks) / (sizes + 1e-30)
    return np.where((np.diag(inverse) < 1e9) & (sizes > 1e-9), halves, np.inf)


def as_good_as_the_best(residuals: Array, blocks: Array) -> Array:
    """`residuals` is (samples, candidates). True for each whose further loss could be chance."""
    losses = np.sum(residuals**2, axis=0)
    best = residuals[:, losses.argmin()]
    good: Array = losses - losses.min() <= scatter(residuals - best[:, None], best, blocks)
    return good


def explained(measured: Array, fitted: Array) -> float | None:
    power = float(measured @ measured)
    return 1 - float(((measured - fitted) ** 2).sum()) / power if power else None
