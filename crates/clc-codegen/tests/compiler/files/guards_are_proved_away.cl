// The range, the size and the test of the id together prove every access.
// launch: 128 16 400 400 100
// optimised count 1: load[f32,1,false,true]
// optimised count 1: store[f32,1,false,true]
// vectorised count 0: invoke
kernel void run(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = in[i];
}
