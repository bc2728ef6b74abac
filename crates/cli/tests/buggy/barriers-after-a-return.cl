//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    if (g >= 14) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = in[g];
}
// finds barriers-after-a-return.cl:8: in kernel 'run', work-item (8): only 6 of the group's 8 work-items reach this barrier; work-item (14) does not
