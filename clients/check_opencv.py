"""Compares OpenCV's operations on UMat with its CPU path. Usage: check_opencv.py [OPERATION]..."""

import atexit
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from report import require, run

# Without the first, OpenCV leaves a CPU device unused.
os.environ |= {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_CACHE_ENABLE": "0", "CRANECL_CODE": "perf"}
# OpenCV returns quietly to its CPU path, so the driver's list of compiled code has to show that a kernel ran.
COMPILED = Path(f"/tmp/perf-{os.getpid()}.map")
COMPILED.write_text("")
atexit.register(COMPILED.unlink)
cv: Any = cv2

generator = np.random.default_rng(1)
noise = generator.integers(0, 256, (2, 30, 40, 3), np.uint8)
colour, other = (cv.resize(image, (320, 240), interpolation=cv.INTER_CUBIC) for image in noise)
grey = cv.cvtColor(colour, cv.COLOR_BGR2GRAY)
real = grey.astype(np.float32) / 255
SQUARE = np.ones((5, 5), np.uint8)

# Each has its inputs, and how far a value may differ: OpenCV's two paths round differently.
OPERATIONS: dict[str, tuple[Callable[..., Any], list[Any], float]] = {
    "add": (cv.add, [colour, other], 0),
    "absdiff": (cv.absdiff, [colour, other], 0),
    "multiply": (partial(cv.multiply, scale=1 / 255), [colour, other], 1),
    "addWeighted": (lambda a, b: cv.addWeighted(a, 0.3, b, 0.8, 4), [colour, other], 1),
    "bitwise_xor": (cv.bitwise_xor, [colour, other], 0),
    "compare": (lambda a, b: cv.compare(a, b, cv.CMP_GT), [colour, other], 0),
    "inRange": (lambda a: cv.inRange(a, (20, 30, 40), (200, 210, 220)), [colour], 0),
    "exp": (cv.exp, [real], 1e-5),
    "magnitude": (cv.magnitude, [real, 1 - real], 1e-5),
    "sumElems": (cv.sumElems, [colour], 0),
    "countNonZero": (cv.countNonZero, [grey // 100], 0),
    "minMaxLoc": (lambda a: cv.minMaxLoc(a)[:2], [real], 0),
    "reduce": (lambda a: cv.reduce(a, 1, cv.REDUCE_SUM), [real], 1e-3),
    "transpose": (cv.transpose, [colour], 0),
    "flip": (lambda a: cv.flip(a, -1), [colour], 0),
    "gemm": (lambda a: cv.gemm(a, a, 1, a, 0, flags=cv.GEMM_2_T), [real[:, :240].copy()], 1e-3),
    "dft": (partial(cv.dft, flags=cv.DFT_COMPLEX_OUTPUT | cv.DFT_SCALE), [real], 1e-5),
    "grey": (lambda a: cv.cvtColor(a, cv.COLOR_BGR2GRAY), [colour], 1),
    "HSV": (lambda a: cv.cvtColor(a, cv.COLOR_BGR2HSV), [colour], 1),
    "Lab": (lambda a: cv.cvtColor(a, cv.COLOR_BGR2Lab), [colour], 1),
    "threshold": (lambda a: cv.threshold(a, 120, 255, cv.THRESH_BINARY)[1], [grey], 0),
    "resize": (lambda a: cv.resize(a, (501, 333)), [colour], 1),
    "GaussianBlur": (lambda a: cv.GaussianBlur(a, (7, 7), 1.5), [real], 1e-5),
    "blur": (lambda a: cv.blur(a, (5, 5)), [colour], 1),
    "medianBlur": (lambda a: cv.medianBlur(a, 5), [grey], 0),
    "bilateralFilter": (lambda a: cv.bilateralFilter(a, 5, 30, 3), [grey], 1),
    "filter2D": (lambda a: cv.filter2D(a, -1, SQUARE / np.float32(25)), [colour], 1),
    "Sobel": (lambda a: cv.Sobel(a, cv.CV_32F, 1, 0), [grey], 0),
    "Laplacian": (lambda a: cv.Laplacian(a, cv.CV_32F, ksize=5), [real], 1e-4),
    "erode": (lambda a: cv.erode(a, SQUARE), [colour], 0),
    "pyrDown": (cv.pyrDown, [colour], 1),
    "pyrUp": (cv.pyrUp, [colour], 1),
    "integral": (cv.integral, [grey], 0),
    "equalizeHist": (cv.equalizeHist, [grey], 1),
    "CLAHE": (lambda a: cv.createCLAHE().apply(a), [grey], 1),
    "Canny": (lambda a: cv.Canny(a, 40, 90), [grey], 0),
    "cornerHarris": (lambda a: cv.cornerHarris(a, 3, 3, 0.04), [real], 1e-6),
    "matchTemplate": (lambda a, b: cv.matchTemplate(a, b, cv.TM_CCORR_NORMED), [grey, grey[50:62, 70:82].copy()], 1e-3),
}


def compare(operation: Callable[..., Any], inputs: list[Any], tolerance: float) -> str:
    require(cv.ocl.useOpenCL(), "OpenCV does not use OpenCL")
    before = len(COMPILED.read_text().splitlines())
    result = operation(*map(cv.UMat, inputs))
    got = np.asarray(result.get() if isinstance(result, cv.UMat) else result, np.float64)
    error = np.abs(got - operation(*inputs)).max()
    require(error <= tolerance, f"differs by {error}")
    kernels = {line.split(maxsplit=2)[2] for line in COMPILED.read_text().splitlines()[before:]}
    require(kernels, "no kernel ran")
    return ", ".join(sorted(kernels))


run({name: partial(compare, *operation) for name, operation in OPERATIONS.items()}, sys.argv[1:])
