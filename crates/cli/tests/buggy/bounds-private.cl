//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    int a[4] = {1, 2, 3, in[g]};
    out[g] = a[l];
}
// finds bounds-private.cl:8: in kernel 'run', work-item (4): out-of-bounds read of a[4], whose length is 4
