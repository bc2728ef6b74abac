"""Compares CLBlast's routines with NumPy, in all four precisions. Usage: check_clblast.py [ROUTINE... | rate]"""

import ctypes
import sys
import time
from ctypes import byref, c_size_t, c_void_p
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl
import pyopencl.array
from numpy.typing import NDArray
from report import require, run

Array: TypeAlias = NDArray[Any]
TYPES = {"S": np.float32, "D": np.float64, "C": np.complex64, "Z": np.complex128}
ROW_MAJOR, PLAIN, TRANSPOSED, LOWER, NOT_UNIT, LEFT = map(ctypes.c_int, [101, 111, 112, 122, 131, 141])

library = ctypes.CDLL("libclblast.so.1")
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
generator = np.random.default_rng(1)


class Blas:
    """CLBlast in one precision."""

    def __init__(self, letter: str) -> None:
        self.letter, self.type, self.is_complex = letter, TYPES[letter], letter in "CZ"

    def random(self, *shape: int) -> Array:
        real, imaginary = generator.uniform(-1, 1, (2, *shape))
        return np.asarray(real + 1j * imaginary if self.is_complex else real, self.type)

    def scalar(self, value: float) -> object:
        part = ctypes.c_float if self.letter in "SC" else ctypes.c_double
        pair = type("Complex", (ctypes.Structure,), {"_fields_": [("real", part), ("imaginary", part)]})
        return pair(value, 0) if self.is_complex else part(value)

    def check(self, routine: str, arguments: list[object], output: Array, expected: Array) -> float:
        """An array among the arguments stands for a buffer and its offset. Returns the seconds that it took."""
        buffers = {
            id(item): pyopencl.array.to_device(queue, item) for item in arguments if isinstance(item, np.ndarray)
        }
        raw: list[object] = []
        for item in arguments:
            if isinstance(item, np.ndarray):
                raw += [c_void_p(buffers[id(item)].data.int_ptr), c_size_t(0)]
            elif isinstance(item, float):
                raw.append(self.scalar(item))
            else:
                raw.append(c_size_t(item) if isinstance(item, int) else item)
        started = time.perf_counter()
        status = library[f"CLBlast{self.letter}{routine}"](*raw, byref(c_void_p(queue.int_ptr)), None)
        require(status == 0, f"status {status}")
        queue.finish()
        seconds = time.perf_counter() - started
        error = np.abs(buffers[id(output)].get() - expected).max() / np.abs(expected).max()
        require(error < 200 * np.finfo(self.type).eps, f"relative error {error}")
        return seconds


def gemm(blas: Blas) -> None:
    # Small products take a direct kernel, and large ones are padded for a tiled one.
    for m, n, k in [(67, 45, 33), (1030, 1000, 900)]:
        a, b, c = blas.random(m, k), blas.random(n, k), blas.random(m, n)
        arguments = [ROW_MAJOR, PLAIN, TRANSPOSED, m, n, k, 1.5, a, k, b, k, 0.5, c, n]
        blas.check("gemm", arguments, c, 1.5 * a @ b.T + 0.5 * c)


def gemv(blas: Blas) -> None:
    for m, n in [(301, 199), (512, 512)]:
        a, x, y = blas.random(m, n), blas.random(n), blas.random(m)
        blas.check("gemv", [ROW_MAJOR, PLAIN, m, n, 1.5, a, n, x, 1, 0.5, y, 1], y, 1.5 * a @ x + 0.5 * y)


def axpy(blas: Blas) -> None:
    for n in [1001, 65536]:
        x, y = blas.random(n), blas.random(n)
        blas.check("axpy", [n, 1.5, x, 1, y, 1], y, 1.5 * x + y)


def dot(blas: Blas) -> None:
    x, result = blas.random(10001), blas.random(1)
    y = x.conj() + blas.random(len(x))
    blas.check("dotu" if blas.is_complex else "dot", [len(x), result, x, 1, y, 1], result, np.array([x @ y]))


def trsm(blas: Blas) -> None:
    m, n = 100, 70
    a, b = np.tril(blas.random(m, m)) + 20 * np.eye(m, dtype=blas.type), blas.random(m, n)
    blas.check("trsm", [ROW_MAJOR, LEFT, LOWER, PLAIN, NOT_UNIT, m, n, 1.5, a, m, b, n], b, np.linalg.solve(a, 1.5 * b))


def rate() -> str:
    blas, n = Blas("S"), 1024
    a, b, c = (blas.random(n, n) for _ in range(3))
    arguments = [ROW_MAJOR, PLAIN, PLAIN, n, n, n, 1.0, a, n, b, n, 0.0, c, n]
    expected = a @ b
    best = min(blas.check("gemm", arguments, c, expected) for _ in range(20))
    return f"SGEMM at {2 * n**3 / best / 1e9:.1f} GFLOPS"


CHECKS = [gemm, gemv, axpy, dot, trsm]
cases = {f"{letter.lower()}{check.__name__}": partial(check, Blas(letter)) for check in CHECKS for letter in TYPES}
run({"rate": rate} if sys.argv[1:] == ["rate"] else cases, sys.argv[1:])
