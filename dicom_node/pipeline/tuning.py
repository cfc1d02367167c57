"""Settings for a process that does nothing but analyse. The Python API leaves its host's alone."""

import ctypes
import gc

import cv2

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def dedicate_process() -> None:
    """Once the models are loaded."""
    cv2.setNumThreads(1)  # processes are the parallelism
    gc.freeze()  # or the collector would walk all the libraries in the middle of an image
    # Keep one image's memory for the next. Faulting it in anew takes a quarter of the time.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 160 << 20)
