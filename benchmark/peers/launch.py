"""Runs a command, and prints its wall time in seconds and its peak memory in bytes.

A child inherits its parent's peak, so the parent has to be a small process like this one.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(seconds, peak if sys.platform == "darwin" else peak * 1024)
