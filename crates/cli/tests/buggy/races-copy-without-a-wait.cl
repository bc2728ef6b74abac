//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[32];
    tile[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    async_work_group_copy(tile, in, 32, 0);
    out[g] = tile[l];
}
// finds races-copy-without-a-wait.cl:11: in kernel 'run', work-item (1): data race on tile[1] in local memory: this read conflicts with the write at races-copy-without-a-wait.cl:10 by work-item (0)
