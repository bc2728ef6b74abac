"""Compares some of PyOpenCL's generated kernels with NumPy. Usage: check_pyopencl.py [CASE]..."""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.algorithm
import pyopencl.array
import pyopencl.clmath
from report import require, run

platform = next(platform for platform in cl.get_platforms() if platform.name == "cranecl")
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)
numbers = np.random.default_rng(1).integers(0, 1000, 100_003, np.int32)
on_device = pyopencl.array.to_device(queue, numbers)


def maths() -> None:
    require(np.allclose(pyopencl.clmath.sin(on_device.astype(np.float64)).get(), np.sin(numbers), 1e-14), "wrong sines")


def reduction() -> None:
    require(pyopencl.array.sum(on_device).get() == numbers.sum(), "wrong sum")


def scan() -> None:
    require(np.array_equal(pyopencl.array.cumsum(on_device).get(), numbers.cumsum()), "wrong sums")


def sort() -> None:
    radix_sort = pyopencl.algorithm.RadixSort(context, "int *keys", "keys[i]", ["keys"])
    (ordered,), _ = radix_sort(on_device, key_bits=10)
    require(np.array_equal(ordered.get(), np.sort(numbers)), "wrong order")


run({case.__name__: case for case in [maths, reduction, scan, sort]}, sys.argv[1:])
