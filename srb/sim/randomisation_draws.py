"""From a description and an episode's seed to that episode's figures."""

import zlib
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from srb.sim.randomisation import TERMS, Randomisation, parts_of, terms_of

Floats = NDArray[np.float64]
Ids = NDArray[np.intp]
Share = float | Mapping[str, float]
"""Of every range, or of those of some terms."""


def stream(purpose: str, *seeds: int) -> np.random.Generator:
    """Apart from the scene's own generator, so that a randomisation changes nothing else of an episode."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *seeds])


class Draws:
    """`draws[term]` is (robots, parts), and stays the same array.

    A figure depends on its seed and its own range alone: not on the other terms, nor on the other robots.
    """

    def __init__(
        self, description: Randomisation, robot: str, count: int, own: Mapping[str, ArrayLike] | None = None
    ) -> None:
        """`own` has the model's nominal figures, which also size a term without named parts."""
        spans, nominal, self._columns = [], [], {}
        sources: list[int] = []
        for name in terms_of(robot):
            usual = np.ravel((own or {}).get(name, TERMS[name].nominal))
            parts = parts_of(name, robot) or ("",) * len(usual)
            usual, start = np.broadcast_to(usual, len(parts)), len(sources)
            given = description.spans(name, parts)
            spans += [span or (value, value) for span, value in zip(given, usual, strict=True)]
            nominal += usual.tolist()
            # One command carries all the motors' targets, so they are late together.
            sources += [start] * len(parts) if name == "delay_s" else range(start, start + len(parts))
            self._columns[name] = slice(start, len(sources))
        self._sources = np.array(sources)
        self._low, self._high = np.array(spans).T
        self._width = np.subtract(self._high, self._low, np.zeros(len(spans)), where=self._high > self._low)
        self._nominal = np.where(np.isfinite(nominal), nominal, self._high)
        self._values: Floats = np.tile(np.array(nominal), (count, 1))

    def __getitem__(self, name: str) -> Floats:
        return self._values[:, self._columns[name]]

    def span(self, name: str) -> tuple[float, float]:
        """Over all its parts."""
        return float(self._low[self._columns[name]].min()), float(self._high[self._columns[name]].max())

    def redraw(self, ids: Ids, seeds: Iterable[int], share: Share = 1.0) -> None:
        """A `share` below 1 pulls every figure towards the nominal one, for a curriculum."""
        chance = np.array([stream("terms", seed).random(len(self._sources)) for seed in seeds])
        values = self._low + self._width * chance[:, self._sources]
        shares = np.full(len(self._sources), 1.0 if isinstance(share, Mapping) else share)
        for name in share if isinstance(share, Mapping) else ():
            shares[self._columns[name]] = share[name]  # type: ignore[index]
        at = np.isfinite(self._nominal) & (shares < 1)
        values[:, at] = self._nominal[at] + shares[at] * (values[:, at] - self._nominal[at])
        self._values[ids] = values
