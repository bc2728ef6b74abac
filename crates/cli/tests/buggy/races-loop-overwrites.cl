//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[8];
    for (int round = 0; round < 2; round++) {
        tile[l] = in[g] + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] += tile[7 - l];
    }
}
// finds races-loop-overwrites.cl:9: in kernel 'run', work-item (0): data race on tile[0] in local memory: this write conflicts with the read at races-loop-overwrites.cl:11 by work-item (7)
