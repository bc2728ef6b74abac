//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    ((global uchar *)out)[g / 2] = g;
}
// finds races-bytes.cl:7: in kernel 'run', work-item (1): data race on out[0] in global memory: this write conflicts with the write at races-bytes.cl:7 by work-item (0)
