//! The OpenCL entry points of cranecl, as an installable client driver.
