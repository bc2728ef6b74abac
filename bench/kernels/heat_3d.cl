// One step of a seven-point stencil over a volume, with fixed faces: a 3-D range and a boundary branch.
//! global 160 160 96
//! in f32 2457600 0 100
//! out f32 2457600
//! value f32 0.1
kernel void run(global const float *before, global float *after, float rate) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int nx = get_global_size(0), ny = get_global_size(1), nz = get_global_size(2);
    int at = (z * ny + y) * nx + x;
    float here = before[at];
    if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
        float around = before[at - 1] + before[at + 1] + before[at - nx] + before[at + nx]
                     + before[at - nx * ny] + before[at + nx * ny];
        here += rate * (around - 6 * here);
    }
    after[at] = here;
}
