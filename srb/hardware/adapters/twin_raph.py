"""The landscaping twin's wheels and blade."""

from srb.contract import ActionTerm
from srb.hardware.adapter import Output, RosName
from srb.hardware.adapters.ros2_control import FLOAT64_ARRAY, encode_array
from srb.hardware.adapters.ros_cmd_vel import CmdVelSettings, RosCmdVel
from srb.tasks.landscaping import DRIVE_TAGS
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage


class TwinRaphSettings(CmdVelSettings):
    # Topics that no robot has, since these claims hold for the twin alone.
    topic: RosName = "/srb/twin/cmd_vel"
    """The wheels' command topic."""
    blade_topic: RosName = "/srb/twin/blade_velocity"
    """The blade's, of `Float64MultiArray`."""


class TwinRaph(RosCmdVel):
    """Drives the landscaping twin's wheels and blade, with their capability tags."""

    NAME = "twin_raph"
    SETTINGS = TwinRaphSettings
    IS_HARDWARE = False
    CLAIMS = DRIVE_TAGS
    settings: TwinRaphSettings

    def drive(self, term: ActionTerm) -> Output | None:
        if (term.kind, term.channels) != ("velocity", ("blade",)):
            return super().drive(term)
        stop = StopMessage(Topic(self.settings.blade_topic, FLOAT64_ARRAY), encode_array([0.0]))
        return Output(term, stop, encode_array)
