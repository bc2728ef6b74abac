// Unrolling the loop over `t` would gain nothing, since it chooses no element of the array.
// launch: 64 16 256
// optimised count 1: loop
// optimised count 1: load
kernel void run(global float *out) {
    float state[12];
    for (int i = 0; i < 12; i++) state[i] = out[get_global_id(0)] + i;
    for (int t = 0; t < 50; t++)
        for (int i = 0; i < 12; i++) state[i] = state[(i + 5) % 12] * 0.5f + 1;
    out[get_global_id(0)] = state[3];
}
