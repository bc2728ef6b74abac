"""Compares the pixels of ffmpeg's OpenCL filters with a peer's. Usage: check_ffmpeg.py PEER_LIBRARY [FILTER]..."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from report import require, run

KERNELS = """
const sampler_t nearest = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE;
kernel void invert(write_only image2d_t to, uint frame, read_only image2d_t from) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 1 - read_imagef(from, nearest, at));
}
kernel void ramp(write_only image2d_t to, uint frame) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, (float4)((at.x + 2 * at.y + frame) % 256) / 255);
}
"""


def source(pixels: str = "yuv420p", pattern: str = "testsrc2", first: str = "null") -> str:
    return f"{pattern}=s=320x240:r=10:d=1,{first},format={pixels},hwupload"


ONE, RGBA = source(), source("rgba")
TWO = f"{ONE}[a];{source(pattern='smptebars')}[b];[a][b]"
# One frame, since the kernel's work-items race for the statistics of earlier ones.
HDR = source("p010", first="trim=end_frame=1,setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc")
# tonemap counts on a new buffer being zero, and PoCL's come from malloc.
ZEROED = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"}
# They stay off the edges, beyond which the filter's sampler reads what is undefined.
X_MAP, Y_MAP = (source("gray16", "nullsrc", f"format=gray16,geq=lum={to}") for to in ["9+Y", "9+X/2"])
SHAKY = source(first="crop=288:208:16+6*sin(n*2):16+6*cos(n*3)")

# Each has its graph up to the download, and the format that comes out.
FILTERS = {
    "avgblur": (f"{ONE},avgblur_opencl=3", "yuv420p"),
    "boxblur": (f"{ONE},boxblur_opencl=2:2", "yuv420p"),
    "colorkey": (f"{RGBA},colorkey_opencl=red:0.3:0.2", "rgba"),
    "convolution": (f"{ONE},convolution_opencl=0 -1 0 -1 5 -1 0 -1 0", "yuv420p"),
    "deshake": (f"{SHAKY},deshake_opencl=refine_features=0", "yuv420p"),
    "dilation": (f"{ONE},dilation_opencl", "yuv420p"),
    "erosion": (f"{ONE},erosion_opencl", "yuv420p"),
    "nlmeans": (f"{ONE},nlmeans_opencl=s=8:r=5", "yuv420p"),
    "openclsrc": ("openclsrc=source=kernels.cl:kernel=ramp:size=320x240:format=rgba", "rgba"),
    "overlay": (f"{TWO}overlay_opencl=40:30", "yuv420p"),
    "pad": (f"{RGBA},pad_opencl=400:300:20:30:blue", "rgba"),
    "prewitt": (f"{ONE},prewitt_opencl", "yuv420p"),
    "program": (f"{source('bgra')},program_opencl=kernels.cl:invert", "bgra"),
    "remap": (f"{X_MAP}[x];{Y_MAP}[y];{RGBA}[a];[a][x][y]remap_opencl", "rgba"),
    "roberts": (f"{ONE},roberts_opencl", "yuv420p"),
    "sobel": (f"{ONE},sobel_opencl", "yuv420p"),
    "tonemap": (f"{HDR},tonemap_opencl=tonemap=hable:t=bt709:format=nv12", "nv12"),
    "transpose": (f"{source('argb')},transpose_opencl", "argb"),
    "unsharp": (f"{ONE},unsharp_opencl", "yuv420p"),
    "xfade": (f"{TWO}xfade_opencl=duration=0.6:offset=0.1", "yuv420p"),
}


def frames(graph: str, pixels: str, variables: dict[str, str]) -> bytes:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    command += ["-filter_complex", f"{graph},hwdownload,format={pixels}", "-frames:v", "8", "-f", "rawvideo", "-"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cl").write_text(KERNELS)
        done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, check=False)
    require(done.returncode == 0 and done.stdout, f"{'on the peer: ' if variables else ''}{done.stderr.decode()}")
    return done.stdout


def compare(peer: str, graph: str, pixels: str) -> str:
    ours = np.frombuffer(frames(graph, pixels, {}), np.uint8)
    theirs = np.frombuffer(frames(graph, pixels, {"OCL_ICD_VENDORS": peer} | ZEROED), np.uint8)
    require(len(ours) == len(theirs), f"{len(ours)} bytes, and {len(theirs)} on the peer")
    errors = np.abs(ours.astype(int) - theirs)
    summary = f"{np.count_nonzero(errors)} of {len(errors)} bytes differ, by at most {errors.max()}"
    # A value half-way between two levels may go either way.
    require(errors.max() <= 1, summary)
    return summary


if len(sys.argv) < 2:
    sys.exit(__doc__)
run({name: partial(compare, sys.argv[1], *case) for name, case in FILTERS.items()}, sys.argv[2:])
