//! OpenCL C to a typed tree: preprocessor, parser, type checks and diagnostics.
