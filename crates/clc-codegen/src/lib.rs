//! Checked OpenCL C to vectorised machine code.
