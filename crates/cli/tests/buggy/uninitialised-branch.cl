//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    int a[4];
    a[in[g] & 1] = 1;
    if (a[l & 3]) out[g] = 1;
}
// finds uninitialised-branch.cl:9: in kernel 'run', work-item (2): an uninitialised value decides a branch; it comes from 'a', declared at uninitialised-branch.cl:7
