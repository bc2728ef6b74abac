// Shifts in place of a sign extension, a mask in place of a zero extension, and `|` in place of `+`.
// launch: 128 16 512 2048
// remarks count 0: gather
// remarks count 0: scatter
// optimised count 0: binary[shrs]
kernel void run(global float *out, global const float *in) {
    long id = get_global_id(0);
    out[id & 0xffffffff] = in[(id << 32) + (3L << 32) >> 32] + in[id << 1 | 1];
}
