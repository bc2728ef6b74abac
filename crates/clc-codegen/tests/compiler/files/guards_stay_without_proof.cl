// One is past the end, one may wrap, and one comes from memory.
// launch: 64 16 256 256 2147483640
// optimised count 3: load[i32,1,false,false]
kernel void run(global const int *in, global int *out, int big) {
    int i = get_global_id(0);
    out[i] = in[i + 1] + in[(i + big) % 64] + in[in[i]];
}
