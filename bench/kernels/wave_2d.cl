// One time step of the 2D acoustic wave equation with an eighth-order stencil.
//! global 1536 1536
//! in f32 2359296 -1 1
//! in f32 2359296 -1 1
//! in f32 2359296 0.05 0.2
//! out f32 2359296
//! value i32 1536
//! value i32 1536
#define RADIUS 4
__constant float coeff[RADIUS + 1] = {-2.847222f, 1.6f, -0.2f, 0.025397f, -0.001786f};

__kernel void run(__global const float *prev, __global const float *curr, __global const float *vel,
                  __global float *next, const int nx, const int ny) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x < RADIUS || x >= nx - RADIUS || y < RADIUS || y >= ny - RADIUS)
        return;
    int i = y * nx + x;
    float lap = 2.0f * coeff[0] * curr[i];
    for (int r = 1; r <= RADIUS; r++)
        lap += coeff[r] * (curr[i + r] + curr[i - r] + curr[i + r * nx] + curr[i - r * nx]);
    next[i] = 2.0f * curr[i] - prev[i] + vel[i] * vel[i] * lap;
}
