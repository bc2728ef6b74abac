// A matrix product that is computed in halves throughout.
//! global 512 256
//! in f16 32768 -0.25 0.25
//! in f16 65536 -0.25 0.25
//! out f16 131072
//! value i32 128
//! tolerance 0.01
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void run(global const half *a, global const half *b, global half *c, int depth) {
    int col = get_global_id(0), row = get_global_id(1), columns = get_global_size(0);
    half sum = 0;
    for (int k = 0; k < depth; k++) sum += a[row * depth + k] * b[k * columns + col];
    c[row * columns + col] = sum;
}
