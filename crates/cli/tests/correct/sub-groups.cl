//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    local int tile[32];
    int g = get_global_id(0), l = get_local_id(0);
    tile[l] = in[g];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = tile[l ^ 15];
    if (get_sub_group_id() == 1) out[g] += sub_group_reduce_add(in[g]);
    if (in[g] & 1) out[g] += sub_group_non_uniform_scan_exclusive_add(1);
}
