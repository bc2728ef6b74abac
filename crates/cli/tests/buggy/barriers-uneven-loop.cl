//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    for (int i = 0; i <= l % 2; i++) {
        out[g] += in[i];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
// finds barriers-uneven-loop.cl:9: in kernel 'run', work-item (1): only 4 of the group's 8 work-items reach this barrier; work-item (0) does not
