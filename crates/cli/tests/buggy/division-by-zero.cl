//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g] = in[g] / (l - 3);
    out[g] += in[g] % (g - 9);
}
// finds division-by-zero.cl:7: in kernel 'run', work-item (3): integer division by zero
// finds division-by-zero.cl:8: in kernel 'run', work-item (9): integer division by zero
