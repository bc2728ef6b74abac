// launch: 64 16 256000 256 1000
// optimised count 1: load[f32,16,false,true]
// optimised count 1: load[f32,8,false,true]
kernel void run(global const float *in, global float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[get_global_id(0) * n + k];
    out[get_global_id(0)] = sum;
}
