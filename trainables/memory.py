"""Has the C allocator keep what a training step frees, since the next step needs it again.

glibc hands large blocks back to the system at once, so every step would fault its gradients in
anew. That takes a tenth or so of a step at width 512.
"""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
KEPT_BYTES, LARGEST_BLOCK = 2**28, 2**25


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK)
