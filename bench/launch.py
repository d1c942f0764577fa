"""Run a command, and write down when it started and its peak memory: python -IS launch.py REPORT COMMAND...

Linux charges a new process with the peak memory of the one that started it, so that one has to be small.
"""

import os
import sys
import time

report = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
started = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(report, f"{started} {usage.ru_maxrss * 1024}".encode())
os._exit(os.waitstatus_to_exitcode(status))
