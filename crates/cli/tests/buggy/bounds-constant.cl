//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
constant int table[2] = {1, 2};
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    ((global int *)(size_t)table)[0] = 5;
    out[g] = in[g];
}
// finds bounds-constant.cl:8: in kernel 'run', work-item (0): write to read-only memory: table[0], whose length is 2
