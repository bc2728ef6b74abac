//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g + 1] = in[g];
}
// finds bounds-write.cl:7: in kernel 'run', work-item (15): out-of-bounds write to out[16], whose length is 16
