//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    if (in[g] > 0) out[15] = 1;
    ((global uchar *)out)[g] = g;
}
