"""The values with which the rover's twin answers a recording's commands as the robot did.

The twin has a gain and a lag of its own. So the commands are replayed through it and fitted in the same way,
and only the difference goes into the profile.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from srb.identification.analysis import Analysis, analyse_base
from srb.identification.estimates import Fit
from srb.identification.lag_fit import TWINS_LAG_S
from srb.identification.lag_model import Lagged
from srb.identification.motion import base_channels
from srb.identification.profile import Profile, widened, within
from srb.identification.recording import Channel, Stretch
from srb.sim.base_response import BaseResponse
from srb.sim.leo import WHEEL_RADIUS_M, WHEEL_SPEED_MAX, LeoRover
from srb.sim.randomisation import Randomisation
from srb.sim.twin import TICK_S

_REPLAYED_S = 300.0
_CORRECTIONS = 4
_CLOSE_GAIN, _CLOSE_S = 0.005, 0.002
_FAR_GAIN, _FAR_S = 0.03, 0.01
_SPARE_GAIN, _SPARE_LAG, _SPARE_DELAY_S = 0.1, 0.2, 0.02
"""What the ranges add to the intervals, since tomorrow's floor and battery are not today's."""


@dataclass(frozen=True)
class _Setting:
    gain: float
    delay_s: float | None
    time_constant_s: float | None


def base_profile(base: Sequence[Channel], analysis: Analysis) -> Profile | None:
    fits = {fit.name: fit for fit in analysis.fits if "gain" in fit.estimates}
    if backward := [name for name, fit in fits.items() if fit.estimates["gain"].value < 0]:
        return Profile(
            notes=[f"No profile: {backward[0]} moves against its command. Check the frames and signs."]
        )
    if not fits:
        return None
    slip, notes = _slip(fits, analysis), []
    settings = {name: _first_guess(fit, slip) for name, fit in fits.items()}
    for left in reversed(range(_CORRECTIONS)):
        twin = _described(settings, slip)
        replayed = {fit.name: fit for fit in analyse_base(_replay(base, twin)).fits}
        misses = {name: _miss(fit, replayed.get(name)) for name, fit in fits.items()}
        better = {name: _corrected(settings[name], *misses[name]) for name in fits}
        if not left or all(_is_near(settings[name], better[name]) for name in fits):
            break
        settings = better
    for name, (ratio, late_s) in misses.items():
        if abs(ratio - 1) > _FAR_GAIN or abs(late_s) > _FAR_S:
            notes.append(
                f"The twin does not quite reproduce {name}: its gain is off by {1 / ratio - 1:+.0%}, "
                f"and its response time by {-late_s * 1e3:+.0f} ms."
            )
    return Profile(
        twin, _ranges(fits, settings, slip), notes, [replayed[name] for name in fits if name in replayed]
    )


def _slip(fits: dict[str, Fit], analysis: Analysis) -> float:
    """Slip lowers the top speed too, and a gain does not. Where none was reached, the slower is assumed."""
    if "linear" not in fits:
        return 0.0
    kept = fits["linear"].estimates["gain"].value
    if limit := analysis.wheel_limit:
        kept *= limit.top_speed_m_s / (WHEEL_SPEED_MAX * WHEEL_RADIUS_M)
    return within("slip", min(1 - kept, 0.9))


def _first_guess(fit: Fit, slip: float) -> _Setting:
    gain = within("gain", fit.estimates["gain"].value / (1 - slip))
    total, lag = fit.estimates.get("response_time_s"), fit.estimates.get("time_constant_s")
    lag_s = lag and within("time_constant_s", lag.value - TWINS_LAG_S)
    return _Setting(gain, total and within("delay_s", total.value - TWINS_LAG_S - (lag_s or 0.0)), lag_s)


def _miss(robot: Fit, twin: Fit | None) -> tuple[float, float]:
    """The robot's gain over the twin's, and its response time less the twin's."""
    ours, theirs = robot.estimates, twin.estimates if twin else {}
    both = ours.keys() & theirs.keys()
    return (
        ours["gain"].value / theirs["gain"].value if "gain" in both else 1.0,
        ours["response_time_s"].value - theirs["response_time_s"].value if "response_time_s" in both else 0.0,
    )


def _corrected(setting: _Setting, ratio: float, late_s: float) -> _Setting:
    setting = replace(setting, gain=within("gain", setting.gain * ratio))
    if setting.delay_s is None:
        return setting
    delay_s, lag_s = setting.delay_s + late_s, setting.time_constant_s
    lag_s = lag_s and within("time_constant_s", lag_s + min(delay_s, 0.0))
    return replace(setting, delay_s=within("delay_s", delay_s), time_constant_s=lag_s)


def _is_near(one: _Setting, other: _Setting) -> bool:
    totals = [(each.delay_s or 0.0) + (each.time_constant_s or 0.0) for each in (one, other)]
    return math.isclose(one.gain, other.gain, rel_tol=_CLOSE_GAIN) and abs(totals[0] - totals[1]) < _CLOSE_S


def _described(settings: dict[str, _Setting], slip: float) -> Randomisation:
    terms = {
        f"{term}.{name}": value
        for name, setting in settings.items()
        for term, value in vars(setting).items()
        if value is not None
    }
    return Randomisation().changed(terms | {"slip": slip})


def _ranges(fits: dict[str, Fit], settings: dict[str, _Setting], slip: float) -> Randomisation:
    terms: dict[str, Any] = {"slip": slip}
    for name, setting in settings.items():
        found = fits[name].estimates
        gain = found["gain"]
        terms[f"gain.{name}"] = widened(
            "gain", setting.gain, gain.scaled(setting.gain / gain.value), _SPARE_GAIN * setting.gain
        )
        if setting.delay_s is not None:
            # Of the sum: delay and lag are drawn apart, and the doubt about their shares would add up.
            terms[f"delay_s.{name}"] = widened(
                "delay_s", setting.delay_s, found["response_time_s"], _SPARE_DELAY_S
            )
        if lag_s := setting.time_constant_s:
            terms[f"time_constant_s.{name}"] = widened("time_constant_s", lag_s, None, _SPARE_LAG * lag_s)
    return Randomisation().changed(terms)


def _replay(base: Sequence[Channel], twin: Randomisation) -> list[Channel]:
    """Each stretch's commands through the twin's rover, which is seen at every fourth tick."""
    rover, response = LeoRover(TICK_S), BaseResponse(twin, TICK_S)
    stretches, left_s = [], _REPLAYED_S
    # The pieces into which outliers cut a stretch share its commands.
    for sent_at, twists in {id(one.sent_at): (one.sent_at, both) for one, both in base[0].pairs}.values():
        edges = np.arange(sent_at[0], min(sent_at[-1], sent_at[0] + left_s), TICK_S)
        if len(edges) < 20:
            continue
        left_s -= len(edges) * TICK_S
        means = np.diff([Lagged(sent_at, sent, 0.0).integral(edges) for sent in twists.T]).T / TICK_S
        rover.place(0.0, 0.0, 0.0)
        response.reset(0)
        poses = []
        for command, is_new in zip(
            means, np.abs(np.diff(means, axis=0, prepend=np.inf)).max(axis=1) > 1e-6, strict=True
        ):
            if is_new:
                response.send(command)
            linear, angular = response.step()
            rover.drive(linear, angular, response.slip)
            rover.step(1)
            poses.append(rover.pose)
        stretches.append(Stretch(sent_at, twists, edges[1::4], np.array(poses[::4])))
    return base_channels(stretches, "the twin", []) if stretches else []
