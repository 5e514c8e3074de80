"""Fits a channel's gain, delay and time constant."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from srb.contract.inputs import Array
from srb.identification import estimates as stats
from srb.identification.estimates import Curves, Estimate, Fit
from srb.identification.lag_model import Lagged, Timeline
from srb.identification.recording import Channel

LONGEST_S = 2.0
"""Of a delay, and of a time constant."""
TWINS_LAG_S = 0.005
"""The rover twin's. A lag that a recording cannot tell from this one is given as this one."""
_ROUGH_STEP_S, _NUDGE_S = 0.025, 0.005
_LEAST_GAIN_MARGIN, _LEAST_TIME_MARGIN_S = 0.002, 0.001
_VAGUE_GAIN, _VAGUE_S = 0.4, 0.25
"""An interval that is wider says too little: as a share of the gain, and in seconds for a short time."""
_LEAST_COMMAND, _POOR_FIT, _NOTABLE_LAG_S = 1e-3, 0.8, 0.02
_MORE = "Record a motion with more changes of speed, as --excite does."


class Point(NamedTuple):
    gain: float
    delay_s: float
    lag_s: float


class Problem:
    """One channel's samples, less those that commands from before a stretch could still affect."""

    def __init__(self, channel: Channel, settling_s: float = 0.0) -> None:
        self.reading, self.line = channel.reading, Timeline(channel.stretches)
        line = self.line
        self.rows = np.flatnonzero((line.since >= settling_s) & np.isfinite(line.seen))
        self.times = line.seen_at[self.rows]
        self.windows = stats.windows_of(self.times, line.stretch[self.rows]) if len(self.rows) else self.rows
        self.is_enough = (
            len(self.rows) >= 5 * stats.LEAST_WINDOWS and self.windows[-1] >= stats.LEAST_WINDOWS - 1
        )
        if self.is_enough:
            self.used = ~stats.is_held_out(self.windows)
            self.blocks, self._counts = stats.blocks_of(self.windows[self.used]), np.bincount(self.windows)
            self.measured = self._centred(line.seen[self.rows])

    def lagged(self, lag_s: float, sent: Array | None = None) -> Lagged:
        return Lagged(self.line.sent_at, self.line.sent if sent is None else sent, lag_s)

    def response(self, lagged: Lagged, delay_s: float) -> Array:
        """At a gain of one."""
        read = lagged.integral if self.reading == "travel" else lagged.value
        return self._centred(read(self.times - delay_s))

    def solve(self, lagged: Lagged, delay_s: float) -> tuple[float, Array]:
        """The best gain, and the residuals of the samples that are not held out."""
        unit, measured = self.response(lagged, delay_s)[self.used], self.measured[self.used]
        gain = float(unit @ measured / (unit @ unit + 1e-30))
        return gain, measured - gain * unit

    def loss(self, lagged: Lagged, delay_s: float) -> float:
        residuals = self.solve(lagged, delay_s)[1]
        return float(residuals @ residuals)

    def best_with(self, lag_s: float, total_s: float) -> tuple[Point, Array]:
        """Near a known sum of delay and lag. Also gives the residuals."""
        lagged, near = self.lagged(lag_s), max(total_s - lag_s, 0.0)
        bounds = (max(near - 0.1 - lag_s / 2, 0.0), near + 0.1 + min(lag_s, total_s) / 2)
        delay_s = float(
            minimize_scalar(lambda one: self.loss(lagged, one), bounds=bounds, options={"xatol": 5e-5}).x
        )
        gain, residuals = self.solve(lagged, delay_s)
        return Point(gain, delay_s, lag_s), residuals

    def margins(self, point: Point) -> Array:
        """Of the gain and the delay, at this lag."""
        lagged = self.lagged(point.lag_s)
        early, unit, late = (self.response(lagged, point.delay_s + by) for by in (-_NUDGE_S, 0.0, _NUDGE_S))
        slopes = np.column_stack([unit, point.gain * (late - early) / (2 * _NUDGE_S)])
        return stats.margins(slopes[self.used], (self.measured - point.gain * unit)[self.used], self.blocks)

    @cached_property
    def scan(self) -> tuple[Point, bool]:
        """Roughly the best point, and whether a quite different delay does as well."""
        delays, lags = np.arange(0.0, LONGEST_S, _ROUGH_STEP_S), (0.0, 0.1, 0.4)
        losses = np.array([[self.loss(lagged, one) for one in delays] for lagged in map(self.lagged, lags)])
        row, column = np.unravel_index(losses.argmin(), losses.shape)
        delay_s, lag_s, loss = float(delays[column]), lags[row], losses[row]
        dips = (loss <= np.append(np.inf, loss[:-1])) & (loss <= np.append(loss[1:], np.inf))
        rivals = dips & (np.abs(delays - delay_s) > 0.2) & (loss - loss[column] <= 0.01 * np.ptp(loss))
        return Point(self.solve(self.lagged(lag_s), delay_s)[0], delay_s, lag_s), bool(rivals.any())

    def _centred(self, values: Array) -> Array:
        """A position has an offset of its own in each window, so that no drift adds up."""
        if self.reading == "speed":
            return values
        centred: Array = values - (np.bincount(self.windows, values) / self._counts)[self.windows]
        return centred


def settled_problem(channel: Channel) -> Problem:
    if not (problem := Problem(channel)).is_enough:
        return problem
    rough, ambiguous = problem.scan
    return Problem(channel, 0.5 if ambiguous else rough.delay_s + 3 * rough.lag_s + 2 * _ROUGH_STEP_S)


def fit_lag(channel: Channel, problem: Problem | None = None) -> Fit:
    """`problem` is the channel's settled one, where that is at hand."""
    fit, problem = Fit(channel.name, channel.source), problem or settled_problem(channel)
    if not problem.is_enough:
        fit.undetermined.append(
            "Nothing is determined: the recording is too short. Record at least 10 s of motion."
        )
        return fit
    sent = problem.line.sent
    if (np.ptp(sent) if channel.reading == "position" else np.abs(sent).max()) < _LEAST_COMMAND:
        fit.undetermined.append(f"Nothing is determined: no motion was commanded. {_MORE}")
        return fit
    rough, ambiguous = problem.scan
    best, good = _profile(problem, rough.delay_s + rough.lag_s)
    _judge(fit, _intervals(problem, best, good), ambiguous)
    fitted, held = best.gain * problem.response(problem.lagged(best.lag_s), best.delay_s), ~problem.used
    fit.explained = stats.explained(problem.measured[held], fitted[held])
    if fit.estimates and fit.explained is not None and fit.explained < _POOR_FIT:
        fit.undetermined.append(
            f"The model fits poorly: it explains {max(fit.explained, 0):.0%} of what was held out."
        )
    fit.curves = _curves(problem, channel, fitted)
    return fit


def _profile(problem: Problem, total_s: float) -> tuple[Point, list[Point]]:
    """The best point for each of many lags: the one to report, and all that the recording allows."""
    lags = np.array([0.0, TWINS_LAG_S, *np.geomspace(0.015, LONGEST_S, 16)])
    tried: dict[float, tuple[Point, Array]] = {}
    for _ in range(3):
        tried |= {lag: problem.best_with(lag, total_s) for lag in lags.tolist() if lag not in tried}
        points, residuals = zip(*(tried[lag] for lag in sorted(tried)), strict=True)
        good = np.flatnonzero(stats.as_good_as_the_best(np.transpose(residuals), problem.blocks))
        first, last = max(good[0] - 1, 0), min(good[-1] + 1, len(points) - 1)
        lags = np.linspace(points[first].lag_s, points[last].lag_s, 12)
    if points[good[0]].lag_s <= TWINS_LAG_S <= points[good[-1]].lag_s:
        best = tried[TWINS_LAG_S][0]
    else:
        best = points[np.square(residuals).sum(axis=1).argmin()]
    return best, list(points[first : last + 1])


def _intervals(problem: Problem, best: Point, good: list[Point]) -> dict[str, Estimate]:
    gains, delays, lags = np.transpose([best, *good])
    of_gain, of_delay = problem.margins(best)

    def spanning(values: Array, margin: float) -> Estimate:
        """The doubt about the lag, and that which would be left at a known lag, are independent."""
        below, above = np.hypot([values[0] - values.min(), values.max() - values[0]], margin)
        return Estimate(float(values[0]), float(values[0] - below), float(values[0] + above))

    time_margin = max(of_delay, _LEAST_TIME_MARGIN_S)
    return {
        "gain": spanning(gains, max(of_gain, _LEAST_GAIN_MARGIN)),
        "delay_s": spanning(delays, time_margin).not_negative(),
        "time_constant_s": spanning(lags, _LEAST_TIME_MARGIN_S).not_negative(),
        "response_time_s": spanning(delays + lags, time_margin).not_negative(),
    }


def _judge(fit: Fit, found: dict[str, Estimate], ambiguous: bool) -> None:
    gain, lag, total = found["gain"], found["time_constant_s"], found["response_time_s"]
    if abs(gain.value) < 0.02 and gain.width < 0.05:
        problem, kept = (
            "Nothing is determined: the robot did not follow this command. Check that it is free to move.",
            0,
        )
    elif gain.width > _VAGUE_GAIN * abs(gain.value):
        problem, kept = f"Nothing is determined: the commands do not stand out from the noise. {_MORE}", 0
    elif ambiguous or total.width > max(_VAGUE_S, total.value / 2):
        problem, kept = (
            f"Delay and time constant are not determined: the commands are too steady, or repeat. {_MORE}",
            1,
        )
    elif lag.width > max(_VAGUE_S, lag.value):
        problem, kept = f"Delay cannot be told from lag: only their sum is determined. {_MORE}", 2
    elif lag.low == 0.0 and lag.high > _NOTABLE_LAG_S:
        problem, kept = (
            f"A lag of up to {lag.high * 1e3:.0f} ms cannot be told from delay. Trust their sum.",
            4,
        )
    else:
        problem, kept = "", 4
    fit.estimates = {
        key: found[key] for key in ("gain", "response_time_s", "delay_s", "time_constant_s")[:kept]
    }
    fit.undetermined += filter(None, [problem])


def _curves(problem: Problem, channel: Channel, fitted: Array) -> Curves:
    line, times = problem.line, problem.line.without_the_gaps(problem.rows)
    commanded, measured = problem.lagged(0.0).value(problem.times), line.seen[problem.rows]
    if channel.reading == "position":
        fitted = fitted + measured - problem.measured
    elif channel.reading == "travel":  # As speeds, each over a few samples of one window.
        first = problem.windows.searchsorted(problem.windows)
        last = problem.windows.searchsorted(problem.windows, "right") - 1
        before, after = (np.clip(np.arange(len(times)) + by, first, last) for by in (-2, 2))
        spans = np.where(after > before, times[after] - times[before], np.nan)
        measured, fitted = ((values[after] - values[before]) / spans for values in (measured, fitted))
    return Curves(channel.unit, times, commanded, measured, fitted, ~problem.used)
