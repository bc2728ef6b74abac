//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
//! out i32 1
kernel void run(global const int *in, global int *out, global int *count) {
    int g = get_global_id(0), l = get_local_id(0);
    local int is_last;
    out[g] = in[g];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 0) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(count) == 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last && l == 0)
        for (int i = 1; i < 16; i++) out[0] += out[i];
}
