"""What may not drive a robot in the `recovery` task."""

from srb.contract import Contract
from srb.settings.errors import UserError
from srb.tasks.legged import starts_fallen


def refuse_if_fallen(contract: Contract, what: str, way_out: str) -> None:
    """For actions that no trained policy gives. A walker's come after a ramp, and are small."""
    if starts_fallen(contract):
        raise UserError(
            f"{what} would throw the robot about: the recovery task has no ramp and no tilt limit, "
            f"and its actions reach full torque. {way_out}."
        )
