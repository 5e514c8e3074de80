"""`srb` on a pseudo-terminal, with a person's keys."""

import os
import pty
import termios
from contextlib import suppress
from fcntl import ioctl

from tests.support.run import SRB, until


class Terminal:
    def __init__(self, start, *words):
        self._master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (24, 200))
        os.set_blocking(self._master, False)
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.loop = start(SRB, *words, preexec_fn=lambda: ioctl(0, termios.TIOCSCTTY, 0), **ends)
        self.screen = b""

    def expect(self, text):
        def shown():
            with suppress(BlockingIOError):
                self.screen += os.read(self._master, 65536)
            return text.encode() in self.screen

        until(shown)

    def type(self, keys):
        os.write(self._master, keys.encode())
