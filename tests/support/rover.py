"""A peer with an SRB user's topics, whose target stays a metre ahead."""

from tests.support import ros
from tests.support.peer import Peer
from tests.support.run import until

COMMANDS = "/srb/cmd_vel"
LINKS = (("world", "robot", ros.flat(1.0, 2.0)), ("world", "target", ros.flat(2.0, 2.0)))


class Rover(Peer):
    def bring_up(self, command_type=ros.TWIST, **tf_options):
        self.subscribe(COMMANDS, command_type)
        self.publish("/tf", ros.tf(*LINKS), **tf_options)
        return self

    def commands(self):
        twists = [getattr(message, "twist", message) for message in self.received(COMMANDS)]
        return [(twist.linear.x, twist.angular.z) for twist in twists]

    def moving(self):
        return any(map(any, self.commands()[-1:]))

    def wait_until_moving(self):
        until(self.moving)

    def wait_until_stopped(self):
        until(lambda: self.commands()[-1] == (0.0, 0.0))

    def assert_left_at_rest(self):
        """Once every publisher is gone or has had its say, the last word is a stop."""
        self.wait_until_stopped()
        assert any(map(any, self.commands()))
