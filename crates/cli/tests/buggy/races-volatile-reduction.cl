//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    volatile local int sums[8];
    sums[l] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 4) sums[l] += sums[l + 4];
    if (l < 2) sums[l] += sums[l + 2];
    if (l == 0) out[g] = sums[0];
}
// finds races-volatile-reduction.cl:10: in kernel 'run', work-item (2): data race on sums[2] in local memory: this write conflicts with the read at races-volatile-reduction.cl:11 by work-item (0)
