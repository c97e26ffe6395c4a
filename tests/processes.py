"""Helpers for tests that watch a running process."""

import signal
import time


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def interruptible():
    """Undo, in a child, the ignoring of Ctrl-C that a background test run would pass on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
