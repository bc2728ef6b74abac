//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    if (l < 20) out[g] = sub_group_reduce_add(in[g]);
}
// finds barriers-part-of-a-sub-group.cl:7: in kernel 'run', work-item (0): only 4 of a sub-group's 16 work-items reach this call; work-item (20) does not
