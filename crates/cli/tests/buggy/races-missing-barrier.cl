//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[8];
    tile[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[l] = in[g];
    out[g] = tile[7 - l];
}
// finds races-missing-barrier.cl:10: in kernel 'run', work-item (4): data race on tile[4] in local memory: this write conflicts with the read at races-missing-barrier.cl:11 by work-item (3)
