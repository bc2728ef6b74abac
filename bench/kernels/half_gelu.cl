// A network's bias and GELU activation, on halves.
//! global 1024 1024
//! in f16 1048576 -3 3
//! in f16 1024 -1 1
//! out f16 1048576
//! tolerance 0.005
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half real;
#define LOAD(i, p) (p)[i]
#define STORE(x, i, p) (p)[i] = (x)
#else  // Without the extension, halves can only be stored.
typedef float real;
#define LOAD vload_half
#define STORE vstore_half
#endif

kernel void run(global const half *in, global const half *bias, global half *out) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    real x = LOAD(i, in) + LOAD(get_global_id(0), bias);
    STORE((real)0.5f * x * (1 + tanh((real)0.7979f * (x + (real)0.044715f * x * x * x))), i, out);
}
