//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g] = l ? in[g] / l : 0;
    if (l > 0 && in[g] % l) out[g] = 1.0f / (l - 1) > 0;
}
