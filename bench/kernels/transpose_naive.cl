// A transpose straight through global memory: every store is far from its neighbour's.
//! global 2048 2048
//! group 16 16
//! in f32 4194304 0 1
//! out f32 4194304
//! value i32 2048
kernel void run(global const float *in, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}
