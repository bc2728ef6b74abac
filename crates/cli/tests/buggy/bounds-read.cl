//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g] = in[g + 1];
}
// finds bounds-read.cl:7: in kernel 'run', work-item (15): out-of-bounds read of in[16], whose length is 16
