//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[8];
    if (g < 12) tile[l] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = tile[7 - l];
}
// finds uninitialised-local.cl:10: in kernel 'run', work-item (8): an uninitialised value is written to out[8]; it comes from 'tile', read at uninitialised-local.cl:10
