//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    int sum = l == 0 || l >= 16 ? out[g - l] : 0;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 0) sum += out[g];
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 1) out[g - 1] = sum + 1;
}
// finds races-readers-in-two-sub-groups.cl:11: in kernel 'run', work-item (1): data race on out[0] in global memory: this write conflicts with the read at races-readers-in-two-sub-groups.cl:7 by work-item (31)
