"""Files in memory that have no name, so that the kernel frees each with its last holder."""

import ctypes
import os

MFD_CLOEXEC = 1


def memory_file(label: str) -> int:
    """Its descriptor. libc is asked, as conda's builds of Python have no `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(label.encode(), MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
