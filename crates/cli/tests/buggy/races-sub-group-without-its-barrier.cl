//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[32];
    tile[l] = in[g];
    if (get_sub_group_id() == 0) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = tile[l ^ 1];
}
// finds races-sub-group-without-its-barrier.cl:10: in kernel 'run', work-item (16): data race on tile[17] in local memory: this read conflicts with the write at races-sub-group-without-its-barrier.cl:8 by work-item (17)
