//! Safe Rust OpenCL for any driver.
