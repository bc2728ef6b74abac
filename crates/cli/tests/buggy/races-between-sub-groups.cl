//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    local int tile[32];
    int g = get_global_id(0), l = get_local_id(0);
    tile[l] = in[g];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = tile[31 - l];
}
// finds races-between-sub-groups.cl:10: in kernel 'run', work-item (0): data race on tile[31] in local memory: this read conflicts with the write at races-between-sub-groups.cl:8 by work-item (31)
