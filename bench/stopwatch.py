"""Runs a command, and prints its wall seconds, CPU seconds and peak MiB, children included.

It is a process of its own, and a small one, because Linux starts a child's peak at its parent's.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    sys.exit(os.waitstatus_to_exitcode(status))
