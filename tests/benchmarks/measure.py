"""Times one shell command. It imports nothing, since a child's peak memory starts from its parent's."""

import os
import signal
import sys
import time

command, limit = sys.argv[1], float(sys.argv[2])
start = time.perf_counter()
child = os.posix_spawn("/bin/bash", ["bash", "-o", "pipefail", "-c", command], os.environ, setpgroup=0)
signal.signal(signal.SIGALRM, lambda *_: os.killpg(child, signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, limit)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024, status)
