//! Devices, memory, programs, queues and events of the cranecl OpenCL driver.
