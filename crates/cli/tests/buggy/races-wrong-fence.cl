//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0) out[g] = out[g + 1];
}
// finds races-wrong-fence.cl:9: in kernel 'run', work-item (0): data race on out[1] in global memory: this read conflicts with the write at races-wrong-fence.cl:7 by work-item (1)
