"""An OpenCL driver for CPUs. PyOpenCL finds it without this module being imported."""

import os
import signal
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))

LIBRARY = os.path.join(_FOLDER, "lib", "libcranecl.so")
"""The driver's path."""


def main() -> None:
    """Becomes the `cranecl` program."""
    # Python ignores it, and that would be inherited.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(os.path.join(_FOLDER, "bin", "cranecl"), ["cranecl", *sys.argv[1:]])
