//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    atomic_add(out, in[g]);
    volatile global int *most = out + 1;
    for (int seen = *most; seen < in[g];) seen = atomic_cmpxchg(most, seen, in[g]);
}
