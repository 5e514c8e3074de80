"""Many simulations of one model, or just one, as arrays with a leading axis for them."""

from typing import Any, Protocol

import mujoco
from numpy.typing import NDArray


class Simulations(Protocol):
    """The part of `mujoco.batch.Batch` that sets the physics."""

    model: mujoco.MjModel

    def bind(self, name: str) -> NDArray[Any]: ...

    def expand(self, name: str) -> NDArray[Any]: ...

    def set_const(self, ids: Any = None) -> None: ...


class OneSimulation:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model, self._data = model, data

    def bind(self, name: str) -> NDArray[Any]:
        field: NDArray[Any] = getattr(self._data, name)
        return field[None]

    def expand(self, name: str) -> NDArray[Any]:
        field: NDArray[Any] = getattr(self.model, name)
        return field[None]

    def set_const(self, ids: Any = None) -> None:
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))  # It overwrites the state that it is given.
