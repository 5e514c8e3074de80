"""A legged robot's drawn masses, frictions and contacts, written into MuJoCo's model."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from srb.settings.errors import UserError
from srb.sim.legged_model import FOOT_GROUP
from srb.sim.randomisation import Randomisation
from srb.sim.randomisation_draws import Draws, Ids
from srb.sim.simulations import Simulations

_MASS_TERMS = {"link_mass_scale", "payload_kg"}
_LEAST_TRUNK_SHARE = 0.1


class RandomisedBody:
    """Touches only the fields of the terms that are given, since a batch copies each for every call."""

    def __init__(self, simulations: Simulations, description: Randomisation) -> None:
        self._simulations, self._given, model = simulations, description.given.keys(), simulations.model
        self._links = np.flatnonzero(model.body_rootid == model.jnt_bodyid[0])
        self._masses, self._inertias = model.body_mass[self._links], model.body_inertia[self._links]
        self._trunk = self._links[self._masses.argmax()]
        self._trunk_com = model.body_ipos[self._trunk].copy()
        self._feet = np.flatnonzero(model.geom_group == FOOT_GROUP)
        self._dofs = model.jnt_dofadr[model.actuator_trnid[:, 0]]
        self._check_trunk(description)

    def own_figures(self, model: mujoco.MjModel) -> dict[str, ArrayLike]:
        friction = model.geom_friction[self._feet[0], 0]
        return {
            "link_mass_scale": np.ones(len(self._links)),
            "foot_friction": friction,
            "ground_friction": friction,
            "joint_damping_n_m_s": model.dof_damping[self._dofs],
            "joint_friction_n_m": model.dof_frictionloss[self._dofs],
            "armature_kg_m2": model.dof_armature[self._dofs],
        }

    def apply(self, ids: Ids, drawn: Draws) -> None:
        field, given = self._simulations.expand, self._given
        links, dofs = np.ix_(ids, self._links), np.ix_(ids, self._dofs)
        if given & _MASS_TERMS:
            field("body_mass")[links] = self._masses * drawn["link_mass_scale"][ids]
            field("body_mass")[ids, self._trunk] += drawn["payload_kg"][ids, 0]
            field("body_inertia")[links] = self._inertias * drawn["link_mass_scale"][ids, :, None]
        if "com_m" in given:
            field("body_ipos")[ids, self._trunk] = self._trunk_com + drawn["com_m"][ids]
        if surfaces := given & {"foot_friction", "ground_friction"}:
            # The feet's figures decide a contact, by their priority. The more slippery side gives way first.
            friction = np.min([drawn[name][ids] for name in surfaces], axis=0)
            field("geom_friction")[ids[:, None], self._feet, 0] = friction
        if "contact_time_constant_s" in given:
            field("geom_solref")[ids[:, None], self._feet, 0] = drawn["contact_time_constant_s"][ids]
        for name, term in (
            ("dof_damping", "joint_damping_n_m_s"),
            ("dof_frictionloss", "joint_friction_n_m"),
        ):
            if given & {term, "joint_damping_scale"}:
                field(name)[dofs] = drawn[term][ids] * drawn["joint_damping_scale"][ids]
        if "armature_kg_m2" in given:
            field("dof_armature")[dofs] = drawn["armature_kg_m2"][ids]
        if given & {*_MASS_TERMS, "com_m", "armature_kg_m2"}:
            self._simulations.set_const(ids)

    def _check_trunk(self, description: Randomisation) -> None:
        scale, _ = description.spans("link_mass_scale")[0] or (1.0, 1.0)
        payload_kg, _ = description.spans("payload_kg")[0] or (0.0, 0.0)
        trunk_kg = self._masses.max() * scale
        if payload_kg < (least_kg := (_LEAST_TRUNK_SHARE - 1) * trunk_kg):
            raise UserError(
                f"randomisation.payload_kg: {payload_kg:g} cannot be physical, as the trunk may weigh only "
                f"{trunk_kg:.1f} kg. Keep it above {least_kg:.1f} kg."
            )
