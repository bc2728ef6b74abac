//! global 4 4
//! group 2 2
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    out[get_global_id(0)] = get_global_id(1);
}
// finds races-in-two-dimensions.cl:6: in kernel 'run', work-item (0, 1): data race on out[0] in global memory: this write conflicts with the write at races-in-two-dimensions.cl:6 by work-item (0, 0)
