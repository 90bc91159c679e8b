#!/usr/bin/env python3
"""Runs hipstress under torch.profiler: torch_profile.py TRACE.json [SCENARIO] [flags of hipstress run]"""

import ctypes
import os
import sys

from torch.profiler import ProfilerActivity, profile


def hipstress(arguments: list[str]) -> int:
    """Runs a scenario inside this process, and returns the exit code that the command would have given."""
    library = ctypes.CDLL(os.environ.get("HIPSTRESS_LIBRARY", "libhipstress.so"))
    argv = (ctypes.c_char_p * len(arguments))(*map(os.fsencode, arguments))
    return library.hipstress_run(len(arguments), argv)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not sys.argv[1].endswith((".json", ".json.gz")):
        sys.exit(__doc__)
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        code = hipstress(sys.argv[2:])
    profiler.export_chrome_trace(sys.argv[1])
    sys.exit(code)
