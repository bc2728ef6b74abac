// A matrix product that is computed in halves throughout.
//! global 512 256
//! in f16 32768 -0.25 0.25
//! in f16 65536 -0.25 0.25
//! out f16 131072
//! value i32 128
//! tolerance 0.01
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

kernel void run(global const half *a, global const half *b, global half *c, int depth) {
    int col = get_global_id(0), row = get_global_id(1), columns = get_global_size(0);
    real sum = 0;
    for (int k = 0; k < depth; k++) sum += LOAD(row * depth + k, a) * LOAD(k * columns + col, b);
    STORE(sum, row * columns + col, c);
}
