//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[8];
    tile[l] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = tile[l + 1];
}
// finds bounds-local.cl:10: in kernel 'run', work-item (7): out-of-bounds read of tile[8], whose length is 8
