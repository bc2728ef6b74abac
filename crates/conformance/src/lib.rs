//! An OpenCL test suite for any driver.
