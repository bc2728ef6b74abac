// The buffers are apart, so the sum is stored once before the loop and once after it.
// launch: 64 16 1280000 256 5000
// optimised count 1: load
// optimised count 2: store
kernel void run(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    out[i] = 0;
    for (int k = 0; k < n; k++) out[i] += in[k * 64 + i];
}
