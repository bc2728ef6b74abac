// Prefix sums of blocks of 128: a scan in each sub-group, plus the totals of those before it.
//! global 2097152
//! group 128
//! options -cl-std=CL3.0
//! in i32 2097152 0 100
//! out i32 2097152
kernel void run(global const int *in, global int *out) {
    local int totals[128];
    int sum = sub_group_scan_inclusive_add(in[get_global_id(0)]);
    if (get_sub_group_local_id() == get_sub_group_size() - 1) totals[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < get_sub_group_id(); i++) sum += totals[i];
    out[get_global_id(0)] = sum;
}
