//! OpenCL for CPUs: run programs, build kernels and inspect devices.
fn main() {}
