// A matrix product written for a CPU: each work-item keeps a 4 x 8 tile in float8 sums.
//! global 64 128
//! in f32 262144 -1 1
//! in f32 262144 -1 1
//! out f32 262144
//! value i32 512
kernel void run(global const float *a, global const float *b, global float *c, int n) {
    int column = get_global_id(0), top = get_global_id(1) * 4;
    float8 sums[4] = {(float8)0, (float8)0, (float8)0, (float8)0};
    for (int k = 0; k < n; k++) {
        float8 strip = vload8(column, b + k * n);
        for (int i = 0; i < 4; i++) sums[i] = mad((float8)a[(top + i) * n + k], strip, sums[i]);
    }
    for (int i = 0; i < 4; i++) vstore8(sums[i], column, c + (top + i) * n);
}
