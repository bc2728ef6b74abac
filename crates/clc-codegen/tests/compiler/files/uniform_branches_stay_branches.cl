// launch: 64 16 256 256
// vectorised count 0: any
// vectorised count 1: = if
kernel void run(global const int *flags, global float *out) {
    float x = out[get_global_id(0)];
    if (flags[0] > 0) x = sqrt(x) / (x + 2);
    out[get_global_id(0)] = x;
}
