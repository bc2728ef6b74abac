// A dense layer whose weights are stored as halves and used as floats.
//! global 4096
//! in f16 4194304 -1 1
//! in f32 1024 -1 1
//! out f32 4096
//! value i32 1024
kernel void run(global const half *weights, global const float *x, global float *y, int inputs) {
    size_t unit = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < inputs; i++) sum += vload_half(i * get_global_size(0) + unit, weights) * x[i];
    y[unit] = fmax(sum, 0);
}
